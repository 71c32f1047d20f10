// One process of a run: `child.ts <options as JSON>`. It stops gracefully when its standard input ends.
import process from "node:process";
import pg from "pg";
import postgres from "postgres";
import { createClient, type Database } from "pgtopic";
import { pgAdapter } from "pgtopic/pg";
import { postgresAdapter } from "pgtopic/postgres";
import { raceToAppend } from "./appends.ts";
import { consume } from "./consumers.ts";
import { failOnSecrets, produceAndErase } from "./erasures.ts";
import { produceHealthy } from "./failing-keys.ts";
import { consumeFlow, produceFlow } from "./flow.ts";
import { requestJobs, runJobs } from "./jobs.ts";
import { consumeLanes, produceLanes } from "./lanes.ts";
import { operate } from "./operators.ts";
import { followLag } from "./pace.ts";
import { QUERY_TIMEOUT_MS } from "./plan.ts";
import { produce } from "./producers.ts";
import { connectRemote } from "./remote.ts";
import { runWorkflows, startRuns } from "./workflows.ts";

const options = JSON.parse(process.argv[2]);
const { role, name, driver, url } = options;

/** Only a client that runs the application's own transactions sets a statement timeout in its driver. */
function connect(hasOwnTransactions: boolean): Database {
  const statementMs = hasOwnTransactions ? QUERY_TIMEOUT_MS : 0;
  if (driver === "pg") {
    const timeouts = { connectionTimeoutMillis: QUERY_TIMEOUT_MS, query_timeout: statementMs };
    return pgAdapter(new pg.Pool({ connectionString: url, ...timeouts }));
  }
  const timeouts = { connect_timeout: QUERY_TIMEOUT_MS / 1000, query_timeout: statementMs / 1000, cancel_timeout: 1 };
  return postgresAdapter(postgres(url, { ...timeouts, backoff: () => 0.2, onnotice() {} }));
}

const log = (message: string, fields: object) =>
  console.error(new Date().toISOString(), name, message, JSON.stringify(fields));
const logger = { warn: log, error: log };
const newClient = (hasOwnTransactions: boolean) =>
  createClient(connect(hasOwnTransactions), { identity: name, queryTimeout: QUERY_TIMEOUT_MS, logger });
const client = newClient(role === "outbox");
const stop = new AbortController();
process.stdin.on("end", () => stop.abort()).resume();
process.on("message", (lagMs) => followLag(Number(lagMs)));

if (role === "consumer") {
  // Each of one site's two consumers takes one group over HTTP.
  if (options.site === "west") {
    options.remote = {
      [driver === "pg" ? "ordered" : "batched"]: await connectRemote(client, options.directory, logger),
    };
  }
  await Promise.all([
    consume(client, options, stop.signal),
    consumeFlow(client, options, stop.signal),
    failOnSecrets(client, options.directory, stop.signal),
    runWorkflows(client, stop.signal),
    runJobs(client, stop.signal),
    consumeLanes(client, stop.signal),
  ]);
} else if (role === "operator") {
  await Promise.all([
    operate(client, stop.signal),
    produceAndErase(client, options.directory, stop.signal),
    raceToAppend(client, options.directory, stop.signal),
    startRuns(client, options.directory, stop.signal),
    requestJobs(client, options.directory, stop.signal),
    produceHealthy(client, options.directory, stop.signal),
    options.site === "east" && produceLanes(newClient(true), options.directory, stop.signal),
    options.site === "west" && produceFlow(newClient(true), options.directory, stop.signal),
  ]);
} else await produce(client, options, stop.signal);
await client.close();
process.exit(0);
