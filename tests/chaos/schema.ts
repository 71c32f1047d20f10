import postgres from "postgres";
import { createClient } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { Histories } from "./appends.ts";
import type { Cluster } from "./cluster.ts";
import { ERASURES } from "./erasures.ts";
import { addFailingKeys } from "./failing-keys.ts";
import { FLOW_TABLES } from "./flow-verdict.ts";
import { JOB_TABLES, Jobs } from "./jobs.ts";
import { LANE_TABLES, LANES } from "./lanes.ts";
import { FLOW, PARTITION_SIZE, RENAMED_TOPICS, TOPIC } from "./plan.ts";
import { flowsOf } from "./workflows.ts";

/** Runs before any fault. The checks know the topics by id, so their order matters. */
export async function createSchema(cluster: Cluster) {
  const sql = postgres(cluster.proxy.url, { onnotice() {} });
  const client = createClient(postgresAdapter(sql));
  await client.migrate();
  await client.topics.register(TOPIC, { partitionSize: PARTITION_SIZE, retention: "10s" });
  for (const name of RENAMED_TOPICS) await client.topics.register(name);
  await addFailingKeys(client);
  await client.topics.register(FLOW.topic);
  await client.topics.register(ERASURES);
  await client.topic(Histories).register();
  await flowsOf(client).register();
  await client.topic(Jobs).register();
  await client.topics.register(LANES, { partitionSize: 2000 });
  await client.close();
  await sql.unsafe(LANE_TABLES);
  await sql.unsafe(JOB_TABLES);
  await sql.unsafe(FLOW_TABLES);
  await sql`CREATE TABLE effect (by_group text, by_site text, id bigint)`;
  await sql`CREATE TABLE outbox (producer text, first integer)`;
  await sql.end();
}
