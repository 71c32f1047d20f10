/** Plays one scenario on a database, and reports what happens as events. */
import { type Client, createClient, type LogFields, PgTopicError } from "pgtopic";
import type { Backend } from "./backend/backend.ts";
import { Calls } from "./calls.ts";
import { Connections } from "./connections.ts";
import { errorEvent, handlerEvent, isFailure, unfinishedEvent } from "./failures.ts";
import { show, UNAWAITED } from "./show.ts";
import type { Scenario, Stage, StageEvent } from "./stage.ts";

export interface PlayOptions {
  backend: Backend;
  /** It is created and migrated, and left as the scenario leaves it. */
  schema: string;
  emit(event: StageEvent): void;
  /** Awaited before each step is announced. If it throws, the scenario ends. */
  beforeStep?(text: string): void | Promise<void>;
  /** Awaited once the schema is ready, just before the scenario starts. */
  onStart?(): Promise<void>;
}

export interface Outcome {
  /** It can still turn to `failed`, if the scenario left a check running. */
  status: "passed" | "failed";
  checks: number;
}

/** What a run has to look at or end, once its scenario has returned. */
interface Resources {
  clients: Client[];
  connections: Connections;
  calls: Calls;
}

const UNTIL_LIMIT_MS = 30_000;

export async function play(scenario: Pick<Scenario, "default">, options: PlayOptions): Promise<Outcome> {
  const outcome: Outcome = { status: "passed", checks: 0 };
  function emit(event: StageEvent): void {
    if (event.kind === "check") outcome.checks++;
    if (isFailure(event)) outcome.status = "failed";
    options.emit(event);
  }

  const clients: Client[] = [];
  const connections = new Connections(options.backend, options.schema);
  const calls = new Calls();
  try {
    const stage = createStage({ ...options, emit }, { clients, connections, calls });
    await stage.client.migrate();
    await stage.advance(0);
    await options.onStart?.();
    await scenario.default(stage);
    const [unfinished] = calls.unfinished;
    if (unfinished) emit(unfinishedEvent(unfinished));
  } catch (error) {
    emit(errorEvent(error, calls.originOf(error)));
    const unawaited = [...calls.unfinished].find(({ awaited }) => !awaited);
    if (unawaited) emit({ kind: "log", text: `Until then, ${unawaited.name}() had not been awaited.` });
  }
  // Closing makes these reject, which is no news.
  calls.silence();
  await connections.close();
  await Promise.all(clients.map((client) => client.close()));
  return outcome;
}

function createStage(options: PlayOptions, { clients, connections, calls }: Resources): Stage {
  const { backend: { database }, schema, emit, beforeStep } = options;
  const log = (message: string, fields: LogFields): void => emit({ kind: "log", text: `${message} ${show(fields)}` });
  const newClient: Stage["newClient"] = (options, on = database) => {
    const client = createClient(on, {
      schema,
      identity: "playground",
      logger: { warn: log, error: log },
      onError: (error, { message }) => emit(handlerEvent(error, message.id, calls.originOf(error))),
      ...options,
    });
    clients.push(client);
    return calls.watch(client);
  };
  const check: Stage["check"] = (text, actualValue, expectedValue) => {
    const identities = new Map<unknown, number>();
    const [actual, expected] = [show(actualValue, identities), show(expectedValue, identities)];
    emit({ kind: "check", text, passed: actual === expected && !actual.includes(UNAWAITED), actual, expected });
  };
  const plain = {
    client: newClient(),
    newClient,
    database,
    schema,
    say: (text: string) => emit({ kind: "say", text }),
    check,
    connect: (name: string) => connections.connect(name),
  };
  let nowMs = Date.now();

  const waits = calls.watch<Omit<Stage, keyof typeof plain>>({
    async step(text): Promise<void> {
      await beforeStep?.(text);
      emit({ kind: "step", text });
    },
    async refused(claim, work, code): Promise<void> {
      const error = await work.then(() => undefined, (thrown: unknown) => thrown);
      check(claim, error instanceof PgTopicError ? error.code : error ?? "no error", code);
      if (error instanceof PgTopicError) emit({ kind: "refusal", text: error.message, hint: error.hint });
    },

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
    openTransaction: (work) =>
      connections.openTransaction(work).then(({ result, ...ends }) => ({ result, ...calls.watch(ends) })),
    locks: () => connections.locks(),
  });
  return { ...plain, ...waits };
}
