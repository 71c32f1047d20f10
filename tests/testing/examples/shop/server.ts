/** The shop's HTTP side: the warehouse's API, each customer's live page, and webhooks to the carrier. */
import { readFileSync } from "node:fs";
import type { Server } from "node:http";
import process from "node:process";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { getSignedCookie } from "hono/cookie";
import pg from "pg";
import { createClient } from "pgtopic";
import { createApiRouter } from "pgtopic/hono";
import { pgAdapter } from "pgtopic/pg";
import { webhook } from "pgtopic/webhook";
import { Orders } from "./events.ts";

const { DATABASE_URL, WAREHOUSE_TOKEN, COOKIE_SECRET, CARRIER_URL, CARRIER_SECRET, PORT = 8000 } = process.env;
if (!DATABASE_URL || !WAREHOUSE_TOKEN || !COOKIE_SECRET || !CARRIER_URL || !CARRIER_SECRET) {
  throw new Error("Set DATABASE_URL, WAREHOUSE_TOKEN, COOKIE_SECRET, CARRIER_URL and CARRIER_SECRET.");
}
const pool = new pg.Pool({ connectionString: DATABASE_URL });
pool.on("error", (error) => console.warn(`An idle connection was lost: ${error.message}`));
const client = createClient(pgAdapter(pool));

/** The warehouse consumes as its own group, and its idempotency keys cannot collide with the shop's. */
const forWarehouse = createApiRouter({
  client,
  types: { orders: Orders.types },
  auth: {
    tokens: [{
      token: WAREHOUSE_TOKEN,
      scopes: ["consume", "produce"],
      topics: ["orders"],
      groups: ["warehouse"],
      id: "warehouse",
    }],
  },
});

/** Each customer is a tenant, and sees no other's messages. Your sign-in sets the cookie. */
const forCustomers = createApiRouter({
  client,
  async auth(c) {
    const email = await getSignedCookie(c, COOKIE_SECRET, "customer");
    return email ? { scopes: ["read"], topics: ["orders"], tenants: [email] } : undefined;
  },
});

const script = readFileSync("live.js", "utf8");
const app = new Hono()
  .route("/pgtopic", forWarehouse)
  .route("/live", forCustomers)
  .get(
    "/",
    (c) => c.html('<!doctype html><title>Your orders</title><ul></ul><script type="module" src="/live.js"></script>'),
  )
  .get("/live.js", (c) => c.body(script, 200, { "Content-Type": "text/javascript" }));
const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(PORT) }, ({ port }) => {
  console.log(`Listening on http://127.0.0.1:${port}`);
}) as Server;

const carrier = client.topic(Orders).group("carrier", { limits: { inFlight: 4 } }, {
  OrderPacked: webhook({ url: CARRIER_URL, secret: CARRIER_SECRET }),
});
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, client.close);
try {
  await client.worker([carrier]).run();
} finally {
  await client.close();
  // A page that reconnects on a keep-alive connection would hold the server open for ever.
  setInterval(() => server.closeIdleConnections(), 20).unref();
  await new Promise((resolve) => server.close(resolve));
  await pool.end();
}
