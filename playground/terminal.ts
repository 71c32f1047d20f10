/** Plays scenarios as lines of text, for `npm start` and `pgtopic play`. */
import { type Database, PgTopicError } from "pgtopic";
import type { Backend } from "./backend/backend.ts";
import { serverBackend } from "./backend/server.ts";
import { isFailure } from "./failures.ts";
import { scenarioNumber } from "./numbers.ts";
import { type Outcome, play } from "./play.ts";
import { scenarios } from "./scenarios.ts";
import type { StageEvent } from "./stage.ts";
import { SUBJECTS } from "./subjects.ts";

export interface RunOptions {
  /** Called once, after the numbers have been checked. The pool needs five connections. Default: PGlite in memory. */
  openServer?: (() => Promise<{ database: Database; close(): Promise<unknown> }>) | undefined;
  /** Such as `"04"` or `"4"`. None means all. */
  numbers: readonly string[];
  print(line: string): void;
  /** Whether to use ANSI colours. Default false. */
  color?: boolean;
  /** Ends the run at the next step. The schema is still dropped. */
  signal?: AbortSignal;
}

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };
type Paint = (style: keyof typeof STYLES, text: string) => string;

/** One line for each of these scenarios. */
export function scenarioLines(numbers: Iterable<string> = scenarios.keys()): string[] {
  return Array.from(numbers, (number) => `${number}  ${scenarios.get(number)!.title}`);
}

/** Every scenario, under its subject. */
export function listScenarios(): string {
  return SUBJECTS.map(({ title, numbers }) => [title, ...scenarioLines(numbers)].join("\n  ")).join("\n\n");
}

/** Each scenario gets a new schema, which is then dropped. Resolves to whether all ran and none failed. */
export async function runScenarios(options: RunOptions): Promise<boolean> {
  const { print, signal } = options;
  const paint: Paint = (style, text) => options.color ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
  const numbers = choose(options.numbers);
  const outcomes = new Map<string, Outcome>();
  let summarized = false;

  const { backend, close } = await open(options);
  const { database } = backend;
  try {
    // An unreachable server is one error, not a failure of every scenario.
    await database.query("SELECT 1");
    for (const number of numbers) {
      if (signal?.aborted) break;
      const scenario = scenarios.get(number)!;
      const schema = `pgtopic_play_${crypto.randomUUID().slice(0, 8)}`;
      print(paint("bold", `${number}  ${scenario.title}`));
      print(paint("dim", `    ${scenario.summary}`));
      const outcome = await play(scenario, {
        backend,
        schema,
        beforeStep: () => signal?.throwIfAborted(),
        emit(event): void {
          if (event.kind === "error" && signal?.aborted) return;
          for (const line of linesOf(event, paint)) print(line && `    ${line}`);
          if (summarized && isFailure(event)) throw new Error(`Scenario ${number} failed after it had returned`);
        },
      });
      await database.query(`DROP SCHEMA IF EXISTS ${schema} CASCADE`);
      outcomes.set(number, outcome);
      print("");
    }
  } finally {
    await close();
  }

  summarized = true;
  print(signal?.aborted ? paint("yellow", "Interrupted.") : summarize(outcomes, paint));
  return !signal?.aborted && [...outcomes.values()].every(({ status }) => status !== "failed");
}

async function open({ openServer }: RunOptions): Promise<{ backend: Backend; close(): Promise<unknown> }> {
  if (openServer) {
    const { database, close } = await openServer();
    return { backend: serverBackend(database), close };
  }
  const { pgliteBackend, startPglite } = await import("./backend/pglite.ts");
  const pglite = await startPglite();
  return { backend: pgliteBackend(pglite), close: () => pglite.close() };
}

function choose(given: readonly string[]): string[] {
  const unknown = given.find((number) => !scenarios.has(scenarioNumber(number) ?? ""));
  if (unknown !== undefined) {
    throw new PgTopicError("INVALID_ARGUMENT", `There is no scenario ${JSON.stringify(unknown)}`, {
      hint: `Give any of these numbers, or none to run them all:\n${listScenarios()}`,
    });
  }
  return given.length > 0 ? [...new Set(given.map((number) => scenarioNumber(number)!))] : [...scenarios.keys()];
}

function linesOf(event: StageEvent, paint: Paint): string[] {
  switch (event.kind) {
    case "step":
      return ["", event.text];
    case "say":
      return [`  ${event.text}`];
    case "check":
      return event.passed ? [`  ${paint("green", "✓")} ${event.text}${paint("dim", `: ${event.actual}`)}`] : [
        paint("red", `  ✗ ${event.text}`),
        `      expected ${event.expected}`,
        `      got      ${event.actual}`,
      ];
    case "refusal":
      return [event.text, event.hint].map((text) => paint("dim", `      ${text}`));
    case "log":
      return [paint("dim", `  log: ${event.text}`)];
    case "error":
      return [
        paint("red", `  ✗ ${event.text}`),
        ...event.hint ? [`    ${event.hint}`] : [],
        ...event.stack?.split("\n").filter((line) => /^\s+at /.test(line)).map((line) => paint("dim", line)) ?? [],
      ];
  }
}

function summarize(outcomes: Map<string, Outcome>, paint: Paint): string {
  const having = (status: Outcome["status"]): string[] =>
    [...outcomes].filter(([, outcome]) => outcome.status === status).map(([number]) => number);
  const failed = having("failed");
  const checks = [...outcomes.values()].reduce((sum, outcome) => sum + outcome.checks, 0);
  return [
    `${having("passed").length} of ${outcomes.size} passed, with ${checks} checks.`,
    ...failed.length > 0 ? [paint("red", `Failed: ${failed.join(", ")}.`)] : [],
  ].join(" ");
}
