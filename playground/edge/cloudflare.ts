/**
 * Cloudflare Workers, through Hyperdrive. wrangler.jsonc has the bindings. Background work runs on an alarm, only when
 * there is some, so that a database which suspends can sleep.
 */
import type { MiddlewareHandler } from "hono";
import { Hono } from "hono/tiny";
import { createLeanClient, defineMessage } from "pgtopic";
import { createLeanRouter, type RequestClient } from "pgtopic/hono";
import { postgresAdapter } from "pgtopic/postgres";
import postgres from "postgres";

interface Bindings {
  HYPERDRIVE: { connectionString: string };
  PGTOPIC_TOKEN: string;
  BACKGROUND: { getByName(name: string): { fetch(url: string): Promise<Response> } };
}

interface AlarmStorage {
  getAlarm(): Promise<number | null>;
  setAlarm(time: number): Promise<void>;
}

const OrderPlaced = defineMessage({ version: 1 });

/** A Worker may not use a socket that another request opened. */
function connect(env: Bindings): Required<RequestClient> {
  const sql = postgres(env.HYPERDRIVE.connectionString, { max: 1, prepare: false, max_pipeline: 1 });
  // Hyperdrive has no LISTEN. Without notify, a waiting pull polls.
  const client = createLeanClient(postgresAdapter(sql), { identity: "cloudflare", notify: false, retryFor: "1s" });
  return { client, dispose: () => client.close().finally(() => sql.end({ timeout: 1 })) };
}

function createApp(env: Bindings): Hono {
  const router = createLeanRouter({
    client: () => connect(env),
    auth: { tokens: [{ token: env.PGTOPIC_TOKEN, scopes: ["read", "produce", "consume", "admin"] }] },
  });
  const wakeAfterChange: MiddlewareHandler = async (c, next) => {
    await next();
    if (c.req.method !== "GET" && c.res.ok) c.executionCtx.waitUntil(wake(env));
  };
  return new Hono().use("/pgtopic/topics/orders/*", wakeAfterChange).use("/pgtopic/schedules/*", wakeAfterChange)
    .route("/pgtopic", router);
}

/** Call it after each produce. A message that comes another way, as from SQL, waits for up to an hour. */
async function wake(env: Bindings): Promise<void> {
  await env.BACKGROUND.getByName("pgtopic").fetch("https://background/");
}

/** Does what is due, and returns when it is next needed. */
async function work(env: Bindings): Promise<number> {
  const { client, dispose } = connect(env);
  try {
    const upkeep = await client.upkeep.runOnce({ timeout: "10s" });
    if (!await client.topics.get("orders")) return upkeep.nextDueAt.getTime();
    const drained = await client.consumer("orders", OrderPlaced, { group: "billing" }).drain(
      (message) => console.log(`Billing order ${message.id}`),
      { timeout: "40s" },
    );
    if (drained.more) return Date.now() + 1000;
    return Math.min(upkeep.nextDueAt.getTime(), drained.nextDueAt?.getTime() ?? Infinity);
  } finally {
    await dispose();
  }
}

/** A Durable Object, for its alarm. */
export class Background {
  readonly #storage: AlarmStorage;
  readonly #env: Bindings;

  constructor({ storage }: { storage: AlarmStorage }, env: Bindings) {
    this.#storage = storage;
    this.#env = env;
  }

  async fetch(): Promise<Response> {
    await this.#runBy(Date.now());
    return new Response();
  }

  async alarm(): Promise<void> {
    const next = await work(this.#env).catch((error: Error) => {
      console.error(`Background work failed: ${error.message}`);
      return Date.now() + 60_000;
    });
    await this.#runBy(next);
  }

  /** Keeps an earlier alarm, such as one that a produce has set while the work ran. */
  async #runBy(time: number): Promise<void> {
    if (time < (await this.#storage.getAlarm() ?? Infinity)) await this.#storage.setAlarm(time);
  }
}

let app: Hono | undefined;

export default {
  fetch:
    ((request, env, context) => (app ??= createApp(env as Bindings)).fetch(request, env, context)) as Hono["fetch"],

  /** Starts the alarm of a deployment that has had no request yet. */
  scheduled: (_event: unknown, env: Bindings): Promise<void> => wake(env),
};
