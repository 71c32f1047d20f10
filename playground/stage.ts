/** What a scenario is, and what it is given. The terminal and the browser both play scenarios through this. */
import type { Client, ClientOptions, Database, Duration, ErrorCode } from "pgtopic";

/** The exports of a file in scenarios/. */
export interface Scenario {
  title: string;
  /** One sentence: what it shows. */
  summary: string;
  default(stage: Stage): Promise<void>;
}

export interface Stage {
  /** A client on a migrated schema that belongs to this run alone. */
  client: Client;
  /** A client on the same schema, as another application would have. It is closed when the scenario ends. */
  newClient(options?: ClientOptions, database?: Database): Client;
  database: Database;
  /** The schema's name. It needs no quoting. */
  schema: string;
  /** True on a Postgres server. PGlite has one connection, so nothing can race there. */
  server: boolean;

  /** Announces what comes next. A scenario that is run step by step waits here. */
  step(text: string): Promise<void>;
  say(text: string): void;
  /** Compares by value. The scenario goes on after a failed check, and fails in the end. */
  check(claim: string, actual: unknown, expected: unknown): void;
  /** Checks that `work` rejects with this code, and shows the error's message and hint. */
  refused(claim: string, work: Promise<unknown>, code: ErrorCode): Promise<void>;
  /** Says what is left out on PGlite, and how to run it on a server. Return after calling it. */
  needsServer(reason: string): void;

  /** The database's clock stands still, except when this moves it. */
  advance(by: Duration): Promise<void>;
  /** Runs one statement, and gives its rows as the driver does. */
  sql<Row = Record<string, unknown>>(text: string, params?: string[]): Promise<Row[]>;
  /** Waits for something that happens in the background. */
  until(condition: () => unknown): Promise<void>;
}

export type StageEvent =
  | { kind: "step" | "say"; text: string }
  | { kind: "check"; text: string; passed: boolean; actual: string; expected: string }
  | { kind: "refusal"; text: string; hint: string }
  /** A warning or an error that the library logged. */
  | { kind: "log"; text: string }
  | { kind: "needs-server"; text: string }
  /** What ended the scenario early. */
  | { kind: "error"; text: string; hint?: string; stack?: string };
