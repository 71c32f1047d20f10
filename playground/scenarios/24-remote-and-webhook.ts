import { createApiRouter } from "pgtopic/hono";
import { createRemoteClient, defineMessage } from "pgtopic/remote";
import { webhook } from "pgtopic/webhook";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "A remote client and a webhook";
export const summary = "A service with no database connection has the same producer and consumer, or is pushed to.";

const OrderPlaced = defineMessage({ name: "OrderPlaced", version: 1, schema: v.object({ item: v.string() }) });

export default async function ({ client, step, say, check, advance }: Stage): Promise<void> {
  await client.topics.register("orders");
  const router = createApiRouter({ client, auth: { tokens: [{ token: "shop", scopes: ["produce", "consume"] }] } });
  let appends = 0;
  const remote = createRemoteClient({
    url: "http://shop.example",
    token: "shop",
    // In place of the network. It loses the first reply to a write.
    async fetch(url, init) {
      const response = await router.request(url, init);
      if (url.includes("/messages") && ++appends === 1) throw new Error("The connection was lost");
      return response;
    },
  });

  await step("Three orders are produced at once, over HTTP. The reply is lost, so the client repeats the request.");
  const orders = remote.producer("orders", OrderPlaced);
  await Promise.all(["tea", "scone", "teapot"].map((item) => orders.produce({ item })));
  check("Requests, and messages stored", [appends, (await client.topics.read("orders")).length], [2, 3]);

  await step("The warehouse consumes over HTTP, with typed payloads.");
  const packed: string[] = [];
  await remote.consumer("orders", OrderPlaced, { group: "warehouse" }).drain(({ payload }) =>
    packed.push(payload.item)
  );
  check("It packs", packed, ["tea", "scone", "teapot"]);
  await remote.close();

  await step("A partner is sent signed webhooks. It refuses one as unprocessable, and then asks for a minute's pause.");
  const replies = [{ status: 422 }, { status: 429, headers: { "Retry-After": "60" } }];
  const ids: (string | null)[] = [];
  const partner = client.consumer("orders", OrderPlaced, { group: "partner", concurrency: 1, onError() {} });
  const push = webhook({
    url: "https://partner.example/hooks",
    secret: `whsec_${btoa("a secret only for this scenario")}`,
    fetch(_url, { headers }) {
      const reply = new Response(null, replies[ids.length]);
      ids.push(new Headers(headers).get("webhook-id"));
      say(`POST, with webhook-id ${ids.at(-1)} → ${reply.status}`);
      return reply;
    },
  });
  await partner.drain(push);
  check("Dead", (await client.deadLetters.list("orders", "partner")).map(({ id }) => id), [1]);
  check("Requests. The whole consumer waits, so the third order is not sent", ids.length, 2);

  await step("The minute that Retry-After asked for passes.");
  await advance("1m");
  check("Delivered", (await partner.drain(push)).handled, 2);
  check("The retry has the same webhook-id, so the partner can drop a duplicate", ids.lastIndexOf(ids[1]!) > 1, true);
}
