/** Runs the shop's groups until it is told to stop. Any number of these can run at once. */
import process from "node:process";
import { drizzle } from "drizzle-orm/node-postgres";
import pg from "pg";
import { openShop } from "./shop.ts";

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
pool.on("error", (error) => console.warn(`An idle connection was lost: ${error.message}`));
const { worker, close } = await openShop(drizzle(pool), {
  // Call your mail provider here.
  send({ to, subject }) {
    console.log(`To ${to}: ${subject}`);
    return Promise.resolve("sent");
  },
});

for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, close);
await worker.run().finally(close).finally(() => pool.end());
