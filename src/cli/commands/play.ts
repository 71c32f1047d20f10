import process from "node:process";
import type { Command } from "commander";
import { CliError } from "../errors.ts";
import { toJson } from "../format.ts";
import { subcommand } from "../help.ts";
import type { GlobalOptions } from "../session.ts";
import { stopSignal } from "../stop.ts";
import { writeLine } from "../terminal.ts";

export function addPlay(program: Command): void {
  subcommand(
    program,
    "play [scenario...]",
    "Run the playground's scenarios in memory, or in throwaway schemas on the server that --database-url names",
    "pgtopic play --list",
    "pgtopic play 1 4",
  )
    .option("--list", "list the scenarios")
    .action(play);
}

async function play(numbers: string[], { list }: { list?: true }, command: Command): Promise<void> {
  // DATABASE_URL is not read: a demonstration has no business in a database that nobody named for it.
  const { databaseUrl, json } = command.optsWithGlobals<GlobalOptions>();
  const { listScenarios, runScenarios, scenarioLines } = await import("../../../playground/terminal.ts");
  if (list) return await writeLine(json ? toJson(scenarioLines()) : listScenarios());

  const ending = new AbortController();
  const stop = stopSignal();
  stop.addEventListener("abort", () => ending.abort(stop.reason));
  const lines: string[] = [];
  const passed = await runScenarios({
    numbers,
    openServer: databaseUrl === undefined
      ? undefined
      : async () => (await import("../server-database.ts")).openServer(databaseUrl),
    print: (line) => json ? lines.push(line) : writeLine(line).catch((error: unknown) => ending.abort(error)),
    color: !json && process.stdout.isTTY && process.stdout.hasColors(),
    signal: ending.signal,
  });
  ending.signal.throwIfAborted();
  if (json) await writeLine(toJson({ passed, lines }));
  if (!passed) throw new CliError("FAILED", "A scenario failed", "");
}
