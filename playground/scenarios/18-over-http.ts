import { defineMessage } from "pgtopic";
import { createApiRouter } from "pgtopic/hono";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Over HTTP";
export const summary = "Anything with fetch can produce, pull and settle, as far as its token allows.";

const OrderPlaced = defineMessage({ version: 1, schema: v.object({ item: v.string() }) });

export default async function ({ client, step, say, check, advance }: Stage): Promise<void> {
  await client.topics.register("orders");
  const router = createApiRouter({
    client,
    types: { orders: OrderPlaced },
    auth: {
      tokens: [
        { token: "shop", scopes: ["produce"], topics: ["orders"] },
        { token: "worker", scopes: ["consume"], topics: ["orders"] },
      ],
    },
  });

  // `request` is fetch without the network: the router gets a real Request.
  async function post(token: string, path: string, body: unknown, headers = {}) {
    const response = await router.request(`/topics/orders${path}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, ...headers },
      body: JSON.stringify(body),
    });
    say(`POST /topics/orders${path} ${JSON.stringify(body)} → ${response.status}`);
    return await response.json();
  }

  await step("The shop produces two orders, then repeats the request as if its reply were lost.");
  const orders = ["tea", "scone"].map((item) => ({ version: 1, payload: { item } }));
  const once = { "Idempotency-Key": "checkout-17" };
  await post("shop", "/messages", orders, once);
  check("The repeat stores nothing", await post("shop", "/messages", orders, once), [
    { id: 1, duplicate: true },
    { id: 2, duplicate: true },
  ]);

  await step("The router enforces the schema, and each token's scopes.");
  const unfit = await post("shop", "/messages", { version: 1, payload: { item: 7 } });
  check("A bad payload is refused", unfit.error.code, "INVALID_PAYLOAD");
  const nosy = await post("shop", "/groups/billing/pull", { versions: [1] });
  check("The shop may not consume", nosy.error.code, "FORBIDDEN");

  await step("A worker pulls. It gets both orders under one lease.");
  const first = await post("worker", "/groups/billing/pull", { versions: [1] });
  check("The lease holds", first.messages.map(({ id }: { id: number }) => id), [1, 2]);

  await step("It settles: one is done, and one failed.");
  const outcome = { lease: first.lease, done: [1], failed: [{ id: 2, error: "Card declined" }] };
  await post("worker", "/groups/billing/settle", outcome);
  const again = await post("worker", "/groups/billing/settle", outcome);
  check("A lease is settled only once", again.error.code, "LEASE_LOST");

  await step("After its backoff, the failed order is pulled again.");
  await advance("2s");
  const { lease, messages: [retry] } = await post("worker", "/groups/billing/pull", { versions: [1] });
  check("Its id and attempt", [retry.id, retry.attempt], [2, 2]);
  await post("worker", "/groups/billing/settle", { lease, done: [retry.id] });
  check("billing has no lag", (await client.groups.list("orders"))[0]?.lag, 0);
}
