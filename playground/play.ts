/** Plays one scenario on a database, and reports what happens as events. */
import { type Client, createClient, type Database, type LogFields, PgTopicError } from "pgtopic";
import { show } from "./show.ts";
import type { Scenario, Stage, StageEvent } from "./stage.ts";

export interface PlayOptions {
  database: Database;
  /** It is created and migrated, and left as the scenario leaves it. */
  schema: string;
  emit(event: StageEvent): void;
  /** Awaited before each step is announced. If it throws, the scenario ends. */
  beforeStep?(text: string): void | Promise<void>;
  /** Awaited once the schema is ready, just before the scenario starts. */
  onStart?(): Promise<void>;
}

export interface Outcome {
  /** `needs-server`: nothing failed, but some or all of it cannot run on PGlite. */
  status: "passed" | "failed" | "needs-server";
  checks: number;
}

const UNTIL_LIMIT_MS = 30_000;

export async function play(scenario: Pick<Scenario, "default">, options: PlayOptions): Promise<Outcome> {
  const outcome: Outcome = { status: "passed", checks: 0 };
  function emit(event: StageEvent): void {
    if (event.kind === "check") outcome.checks++;
    if (event.kind === "error" || (event.kind === "check" && !event.passed)) outcome.status = "failed";
    if (event.kind === "needs-server" && outcome.status === "passed") outcome.status = "needs-server";
    options.emit(event);
  }

  const clients: Client[] = [];
  try {
    const stage = createStage({ ...options, emit }, clients);
    await stage.client.migrate();
    await stage.advance(0);
    await options.onStart?.();
    await scenario.default(stage);
  } catch (error) {
    emit(errorEvent(error));
  }
  await Promise.all(clients.map((client) => client.close()));
  return outcome;
}

export function errorEvent(error: unknown): StageEvent & { kind: "error" } {
  if (error instanceof PgTopicError) {
    return { kind: "error", text: `${error.code}: ${error.message}`, hint: error.hint, stack: error.stack };
  }
  if (error instanceof Error) return { kind: "error", text: `${error.name}: ${error.message}`, stack: error.stack };
  return { kind: "error", text: `Thrown: ${show(error)}` };
}

function createStage({ database, schema, emit, beforeStep }: PlayOptions, clients: Client[]): Stage {
  const log = (message: string, fields: LogFields): void => emit({ kind: "log", text: `${message} ${show(fields)}` });
  const newClient: Stage["newClient"] = (options, on = database) => {
    const client = createClient(on, { schema, identity: "playground", logger: { warn: log, error: log }, ...options });
    clients.push(client);
    return client;
  };
  const check: Stage["check"] = (text, actualValue, expectedValue) => {
    const [actual, expected] = [show(actualValue), show(expectedValue)];
    emit({ kind: "check", text, passed: actual === expected, actual, expected });
  };
  let nowMs = Date.now();

  return {
    client: newClient(),
    newClient,
    database,
    schema,
    server: !database.embedded,

    async step(text): Promise<void> {
      await beforeStep?.(text);
      emit({ kind: "step", text });
    },
    say: (text) => emit({ kind: "say", text }),
    check,
    async refused(claim, work, code): Promise<void> {
      const error = await work.then(() => undefined, (thrown: unknown) => thrown);
      check(claim, error instanceof PgTopicError ? error.code : error ?? "no error", code);
      if (error instanceof PgTopicError) emit({ kind: "refusal", text: error.message, hint: error.hint });
    },
    needsServer: (text) => emit({ kind: "needs-server", text }),

    // pgtopic reads the time only through this function. A clock that stands still gives the same result however
    // slow the machine is, and however long the reader stays on a step.
    async advance(by): Promise<void> {
      const { rows } = await database.query<{ ms: string }>(
        "SELECT round(extract(epoch FROM $1::text::interval) * 1000)::text AS ms",
        [typeof by === "number" ? `${by}ms` : by],
      );
      nowMs += Number(rows[0]!.ms);
      await database.query(
        `CREATE OR REPLACE FUNCTION ${schema}.now() RETURNS timestamptz LANGUAGE sql VOLATILE
         AS $$SELECT timestamptz '${new Date(nowMs).toISOString()}'$$`,
      );
    },
    sql: async <Row>(text: string, params?: string[]) => (await database.query<Row>(text, params)).rows,
    async until(condition): Promise<void> {
      const deadline = Date.now() + UNTIL_LIMIT_MS;
      while (!await condition()) {
        if (Date.now() > deadline) throw new Error(`Still false after ${UNTIL_LIMIT_MS / 1000} s: ${condition}`);
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
    },
  };
}
