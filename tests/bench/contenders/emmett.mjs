// Emmett's event store, on a node-postgres pool. It takes part only in the cases about histories.

import { getPostgreSQLEventStore } from "@event-driven-io/emmett-postgresql";
import { STREAM_DOES_NOT_EXIST } from "@event-driven-io/emmett";
import { Pool } from "pg";

export async function open({ url, poolSize }) {
  const pool = new Pool({ connectionString: url, max: poolSize });
  const store = getPostgreSQLEventStore(url, { connectionOptions: { pool } });
  await store.schema.migrate();
  return {
    histories: () => ({
      async append(key, payloads, expect) {
        const events = payloads.map((data) => ({ type: "Order", data }));
        const result = await store.appendToStream(key, events, {
          expectedStreamVersion: expect ?? STREAM_DOES_NOT_EXIST,
        });
        return result.nextExpectedStreamVersion;
      },
      load: async (key) => (await store.readStream(key)).events,
    }),
  };
}
