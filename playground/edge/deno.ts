/** Deno, Deno Deploy, or a Supabase function called "pgtopic". An instance may stop at any time, so no loop runs here. */
import { Hono } from "hono";
import { createClient } from "pgtopic";
import { createRouter } from "pgtopic/hono";
import { postgresAdapter } from "pgtopic/postgres";
import postgres from "postgres";

// The part of Deno's global that is used here, for type checkers other than Deno's.
declare const Deno: {
  env: { toObject(): Record<string, string | undefined> };
  serve(options: { hostname?: string; port: number }, handler: (request: Request) => unknown): unknown;
};

const { DATABASE_URL, SUPABASE_DB_URL, DATABASE_POOLER, PGTOPIC_TOKEN, HOST, PORT = 8000 } = Deno.env.toObject();
const url = DATABASE_URL ?? SUPABASE_DB_URL;
if (!url || !PGTOPIC_TOKEN) throw new Error("Set DATABASE_URL and PGTOPIC_TOKEN.");

// A transaction-mode pooler has neither prepared statements nor LISTEN.
const pooled = DATABASE_POOLER === "true";
const sql = postgres(url, { max: 5, idle_timeout: 20, ...(pooled && { prepare: false, max_pipeline: 1 }) });
const client = createClient(postgresAdapter(sql), { identity: "deno", notify: !pooled, retryFor: "1s" });

const router = createRouter({
  client,
  auth: { tokens: [{ token: PGTOPIC_TOKEN, scopes: ["read", "produce", "consume", "admin"] }] },
});
const app = new Hono().route("/pgtopic", router);

Deno.serve({ hostname: HOST, port: Number(PORT) }, (request) => app.fetch(request));
