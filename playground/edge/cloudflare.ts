/** Cloudflare Workers, through Hyperdrive. wrangler.jsonc has the bindings and the cron trigger. */
import { Hono } from "hono";
import { createClient, defineMessage } from "pgtopic";
import { createApiRouter, type RequestClient } from "pgtopic/hono";
import { postgresAdapter } from "pgtopic/postgres";
import postgres from "postgres";

interface Bindings {
  HYPERDRIVE: { connectionString: string };
  PGTOPIC_TOKEN: string;
}

const OrderPlaced = defineMessage({ version: 1 });

/** A Worker may not use a socket that another request opened. */
function connect(env: Bindings): Required<RequestClient> {
  const sql = postgres(env.HYPERDRIVE.connectionString, { max: 1, prepare: false, max_pipeline: 1 });
  // Hyperdrive has no LISTEN. Without notify, a waiting pull polls.
  const client = createClient(postgresAdapter(sql), { identity: "cloudflare", notify: false, retryFor: "1s" });
  return { client, dispose: () => client.close().finally(() => sql.end({ timeout: 1 })) };
}

function createApp(env: Bindings): Hono {
  const router = createApiRouter({
    client: () => connect(env),
    auth: { tokens: [{ token: env.PGTOPIC_TOKEN, scopes: ["read", "produce", "consume", "admin"] }] },
  });
  return new Hono().route("/pgtopic", router);
}

let app: Hono | undefined;

export default {
  fetch:
    ((request, env, context) => (app ??= createApp(env as Bindings)).fetch(request, env, context)) as Hono["fetch"],

  async scheduled(_event: unknown, env: Bindings): Promise<void> {
    const { client, dispose } = connect(env);
    try {
      await client.upkeep.runOnce({ timeout: "10s" });
      if (!await client.topics.get("orders")) return;
      await client.consumer("orders", OrderPlaced, { group: "billing" }).drain(
        (message) => console.log(`Billing order ${message.id}`),
        { timeout: "40s" },
      );
    } finally {
      await dispose();
    }
  },
};
