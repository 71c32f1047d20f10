/** What the application before a dump has in common with the one after the restore. */
import { createClient, type Database, defineMessage } from "pgtopic";

export const V1 = defineMessage({ version: 1 });
export const V2 = defineMessage({ version: 2 });

export const SETTINGS = {
  orders: { partitionSize: 4, retention: "7d" },
  prices: { compacted: true, retention: "1h" },
  payments: { deliveryLog: "all" },
} as const;

export const HOURLY = {
  cron: "0 * * * *",
  timezone: "Europe/Berlin",
  topic: "payments",
  type: V2,
  payload: "tick",
  key: "clock",
  headers: { from: "schedule" },
};

export type Application = ReturnType<typeof openApplication>;

export function openApplication(database: Database, schema: string, identity: string, create = createClient) {
  const client = create(database, { schema, identity, logger: {}, notify: false });
  const retry = { attempts: 3, backoff: "10m" } as const;
  return {
    client,
    billing: (lease: "1m" | "5m") => client.consumer("orders", V1, { group: "billing", retry, lease }),
    europe: client.consumer("orders", [V1, V2], { group: "europe", bindings: ["eu.#", "*.refunded"], upkeep: false }),
    archive: client.consumer("orders", [V1, V2], { group: "archive" }),
    cache: client.consumer("prices", V1, { group: "cache", tombstones: true }),
    ledger: client.consumer("payments", V1, { group: "ledger", transactional: true, concurrency: 1 }),
    receipts: client.consumer("payments", [V1, V2], { group: "receipts" }),
    /** Stops the database's clock, so that nothing depends on today's date. */
    setClock: (time: string) =>
      database.query(`CREATE OR REPLACE FUNCTION ${schema}.now() RETURNS timestamptz LANGUAGE sql VOLATILE
        AS 'SELECT ''${time}''::timestamptz'`),
  };
}
