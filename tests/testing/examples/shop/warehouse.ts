/** Another company's service. It has the shop's URL and a token, and no database connection. */
import process from "node:process";
import { createRemoteClient } from "pgtopic/remote";
import { OrderPacked, OrderPaid } from "./events.ts";

const shop = createRemoteClient({ url: `${process.env.SHOP_URL}/pgtopic`, token: process.env.WAREHOUSE_TOKEN });
const packed = shop.producer("orders", OrderPacked);

for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, shop.close);
await shop.consumer("orders", OrderPaid, { group: "warehouse" }).consume(async ({ payload, tenant }) => {
  const id = payload.order_id;
  // A message can come twice, and the key then keeps a second event out of the log.
  await packed.produce({ id }, { key: id, tenant, idempotencyKey: `packed-${id}` });
});
