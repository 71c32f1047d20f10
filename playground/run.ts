/** `npm start`: plays scenarios in the terminal, on PGlite or on a server. */
import process from "node:process";
import { parseArgs } from "node:util";
import { PgTopicError } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { listScenarios, type RunOptions, runScenarios } from "./terminal.ts";

const USAGE = `Usage: ${
  "Deno" in globalThis ? "deno task start" : "npm start --"
} [number…] [--database-url postgres://…] [--list]`;

async function openServer(url: string): ReturnType<NonNullable<RunOptions["openServer"]>> {
  // The driver would fill in whatever is missing from the environment, and reach a server that nobody named.
  if (!/^postgres(ql)?:\/\//.test(url)) throw new Error("--database-url must start with postgres://");
  const sql = (await import("postgres")).default(url, { onnotice(): void {} });
  return { database: postgresAdapter(sql), close: () => sql.end({ timeout: 1 }) };
}

async function main(): Promise<boolean> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { "database-url": { type: "string" }, list: { type: "boolean" }, help: { type: "boolean", short: "h" } },
  });
  if (values.help || values.list) {
    console.log(values.help ? `${USAGE}\n\n${listScenarios()}` : listScenarios());
    return true;
  }
  const url = values["database-url"];
  const interrupt = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interrupt.abort());
  return await runScenarios({
    openServer: url === undefined ? undefined : () => openServer(url),
    numbers: positionals,
    print: console.log,
    color: process.stdout.isTTY && process.stdout.hasColors(),
    signal: interrupt.signal,
  });
}

try {
  process.exitCode = await main() ? 0 : 1;
} catch (error) {
  const { message, code } = error as NodeJS.ErrnoException;
  console.error(`${message || code}\n${error instanceof PgTopicError ? error.hint : USAGE}`);
  process.exitCode = 1;
}
