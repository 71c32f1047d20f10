/** What a scenario is, and what it is given. The terminal and the browser both play scenarios through this. */
import type { Client, ClientOptions, Database, Duration, ErrorCode, Transaction } from "pgtopic";
import type { OpenTransaction } from "pgtopic/testing";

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

  /** Announces what comes next. A scenario that is run step by step waits here. */
  step(text: string): Promise<void>;
  say(text: string): void;
  /**
   * Compares by value. What it cannot read whole, such as a Response or an object with private fields, equals only
   * itself. The scenario goes on after a failed check, and fails in the end.
   */
  check(claim: string, actual: unknown, expected: unknown): void;
  /** Checks that `work` rejects with this code, and shows the error's message and hint. */
  refused(claim: string, work: Promise<unknown>, code: ErrorCode): Promise<void>;

  /** The database's clock stands still, except when this moves it. */
  advance(by: Duration): Promise<void>;
  /** Runs one statement, and gives its rows as the driver does. */
  sql<Row = Record<string, unknown>>(text: string, params?: string[]): Promise<Row[]>;
  /** Waits for something that happens in the background. */
  until(condition: () => unknown): Promise<void>;

  /** Runs `work` in a transaction, and leaves that open while the scenario goes on. */
  openTransaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<OpenTransaction<Result>>;
  /** A database whose transactions run beside others, and wait for their locks. `newClient` takes it. */
  connect(name: string): Connection;
  /** The locks on topic names that those connections hold or wait for, by connection. */
  locks(): Promise<NameLock[]>;
}

export interface Connection extends Database {
  /** Stops the connection once it is granted an advisory lock, and resolves to the function that resumes it. */
  pauseAtNextLock(): Promise<() => void>;
}

export interface NameLock {
  connection: string;
  name: string;
  /** False while the connection waits for it. */
  granted: boolean;
}

export type StageEvent =
  | { kind: "step" | "say"; text: string }
  | { kind: "check"; text: string; passed: boolean; actual: string; expected: string }
  | { kind: "refusal"; text: string; hint: string }
  /** A warning, such as one that the library logged. */
  | { kind: "log"; text: string }
  /** What ended the scenario early, or a mistake in it. */
  | { kind: "error"; text: string; hint?: string; stack?: string };
