/** Another company's service. It has the shop's URL and a token, and no database connection. */
import process from "node:process";
import { createRemoteClient } from "pgtopic/remote";
import { OrderPacked, OrderPaid, Orders } from "./events.ts";

const shop = createRemoteClient({ url: `${process.env.SHOP_URL}/pgtopic`, token: process.env.WAREHOUSE_TOKEN });
const orders = shop.topic(Orders);

for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, shop.close);
await shop.consumer(Orders.name, OrderPaid, { group: "warehouse" }).consume(async ({ payload, tenant }) => {
  const id = payload.order_id;
  // A message can come twice, and the key then keeps a second event out of the log.
  await orders.produce(OrderPacked, { id }, { key: id, tenant, idempotencyKey: `packed-${id}` });
});
