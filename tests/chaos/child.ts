// One process of a run: `child.ts <options as JSON>`. It stops gracefully when its standard input ends.
import process from "node:process";
import pg from "pg";
import postgres from "postgres";
import { type Client, createClient, type Database, PgTopicError } from "pgtopic";
import { pgAdapter } from "pgtopic/pg";
import { postgresAdapter } from "pgtopic/postgres";
import { consume } from "./consumers.ts";
import { GROUPS, QUERY_TIMEOUT_MS, RIVALS, sleep, TOPIC } from "./plan.ts";
import { produce } from "./producers.ts";

const { role, name, driver, url, directory, rate } = JSON.parse(process.argv[2]);

/** Only the outbox, whose transactions are the application's own, asks its driver for a timeout on statements. */
function connect(): Database {
  const statementMs = role === "outbox" ? QUERY_TIMEOUT_MS : 0;
  if (driver === "pg") {
    const timeouts = { connectionTimeoutMillis: QUERY_TIMEOUT_MS, query_timeout: statementMs };
    return pgAdapter(new pg.Pool({ connectionString: url, ...timeouts }));
  }
  const timeouts = { connect_timeout: QUERY_TIMEOUT_MS / 1000, query_timeout: statementMs / 1000, cancel_timeout: 1 };
  return postgresAdapter(postgres(url, { ...timeouts, backoff: () => 0.2, onnotice() {} }));
}

/** Keeps taking the locks that operators take, so that faults also strike while those are held. */
async function operate(client: Client, stop: AbortSignal) {
  const expected = (error: unknown) => {
    const refusals = ["TOPIC_NAME_TAKEN", "GROUP_NOT_FOUND"];
    if (!(error instanceof PgTopicError && (error.retryable || refusals.includes(error.code)))) throw error;
  };
  const [left, right] = RIVALS;
  for (let turn = 0; !stop.aborted; turn++) {
    await Promise.all([
      client.topics.rename(left, right).catch(expected),
      client.topics.rename(right, left).catch(expected),
      client.groups.resume(TOPIC, GROUPS[turn % GROUPS.length]).catch(expected),
      sleep(100),
    ]);
  }
}

const log = (message: string, fields: object) =>
  console.error(new Date().toISOString(), name, message, JSON.stringify(fields));
const client = createClient(connect(), {
  identity: name,
  queryTimeout: QUERY_TIMEOUT_MS,
  logger: { warn: log, error: log },
});
const stop = new AbortController();
process.stdin.on("end", () => stop.abort()).resume();

if (role === "consumer") await consume(client, name, directory, stop.signal);
else if (role === "operator") await operate(client, stop.signal);
else await produce(client, role, directory, rate, stop.signal);
await client.close();
process.exit(0);
