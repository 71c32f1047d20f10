/** Starts, signals and watches runs, and makes the group that runs them. */
import * as v from "valibot";
import { type Client, defineTopic, type Topic, type TypedGroup, type TypedTopic } from "../../mod.ts";
import { check, nameText } from "../model/check.ts";
import type { TransactionLike } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import { abortSignal, anyText, duration, list, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import { perRequest } from "../util/per-request.ts";
import { quote } from "../util/text.ts";
import {
  Catalog,
  checkWorkflow,
  type SignalInput,
  signalSchema,
  type SignalSchemas,
  type Workflow,
} from "./definition.ts";
import { CONSUMER_OPTIONS, createHandler, FIXED_OPTIONS, type WorkflowGroupOptions } from "./handler.ts";
import type { RunStatus } from "./history.ts";
import { assertExists, cancelling, Journal, retrying, starting } from "./journal.ts";
import { runKey, TYPES, WAKING } from "./messages.ts";
import { DEFAULT_POLICY, stepPolicy } from "./steps.ts";
import { sharedTurns } from "./ticks.ts";
import { conform, throughJson } from "./values.ts";
import { Waiters } from "./waiters.ts";

export interface WorkflowsOptions {
  /** Default `"workflows"`. */
  topic?: string;
  /** How long a run is kept after it has ended. Default `null`: for ever. */
  retention?: Duration | null;
}

/** Reuse it: only its own calls share statements. A run is found by its workflow's name and its id, in any version. */
export interface Workflows {
  /** Creates the topic. A worker does this too. */
  register(): Promise<Topic>;
  /** If the workflow has a run with this id, nothing is stored. The default id is random. */
  start<Input>(
    workflow: Workflow<Input>,
    input: NoInfer<Input>,
    options?: { id?: string; tx?: TransactionLike },
  ): Promise<{ id: string; duplicate: boolean }>;
  /** The run keeps the signal until it waits for it. Resolves to false if the run is done or cancelled. */
  signal<Signals extends SignalSchemas, Name extends keyof Signals & string>(
    workflow: Workflow<unknown, unknown, Signals>,
    id: string,
    signal: Name,
    payload?: SignalInput<Signals[Name]>,
    options?: { tx?: TransactionLike; idempotencyKey?: string },
  ): Promise<boolean>;
  /** Returns when the run has ended, or at `timeout`: 30 seconds by default, and 0 asks once. */
  waitFor<Result>(
    workflow: Workflow<unknown, Result>,
    id: string,
    options?: { timeout?: Duration; signal?: AbortSignal },
  ): Promise<RunStatus<Result>>;
  /** Ends the run and its children, and runs no more of their code. Resolves to false if it is done or cancelled. */
  cancel(workflow: Workflow, id: string): Promise<boolean>;
  /** Resumes a failed run at the step that failed. Resolves to false if it has not failed. */
  retry(workflow: Workflow, id: string): Promise<boolean>;
  /** For `client.worker`. */
  group(options?: WorkflowGroupOptions): TypedGroup;
}

const GROUP = "workflows";

/** Does no I/O. List every version that still has runs. On a remote client, `register` and `group` are refused. */
export function createWorkflows(
  client: Client | { topic(definition: never): object; topics: Pick<Client["topics"], "tail"> },
  workflows: readonly Workflow[],
  given: WorkflowsOptions = {},
): Workflows {
  const hint = "Write createWorkflows(client, [Checkout, Invoice]).";
  const isClient = (each: unknown): boolean => typeof (each as Partial<Client> | null)?.topic === "function";
  check(v.custom(isClient, "must be what createClient returns"), client, "client", hint);
  const catalog = new Catalog(check(list(v.unknown()), workflows, "workflows", hint));
  const { topic: name, retention } = check(
    options({ topic: v.optional(nameText(), "workflows"), retention: v.optional(v.nullable(duration(1))) }),
    given,
    "workflows options",
  );
  const definition = defineTopic(name, { types: Object.values(TYPES), indexKeys: true, retention });
  const topic = (client as Client).topic(definition) as TypedTopic;
  const open = (key: string, tx?: unknown): Journal => new Journal(topic, key, tx as TransactionLike | undefined);
  const waiters = perRequest(
    () => new Waiters((signal) => client.topics.tail(name, { name: "ended", signal })),
    ({ isBusy }) => isBusy,
  );
  const [anything, text] = [v.optional(v.unknown()), v.optional(anyText())];
  const schemas = {
    start: options({ id: text, tx: anything }),
    signal: options({ idempotencyKey: text, tx: anything }),
    waitFor: options({ timeout: v.optional(duration(), 30_000), signal: v.optional(abortSignal()) }),
  };
  let hasGroup = false;

  function journalOf(workflow: Workflow, id: string, tx?: unknown): Journal {
    return open(runKey((catalog.find(workflow?.name, workflow?.version) ?? checkWorkflow(workflow)).name, id), tx);
  }

  function assertDirect(call: string): void {
    if (typeof topic.group === "function") return;
    throw invalidArgument(`flows.${call} needs the database`, "Call it where the client is not a remote one.");
  }

  return {
    async register(): Promise<Topic> {
      assertDirect("register");
      return await topic.register();
    },

    async start(chosen, value, given = {}): Promise<{ id: string; duplicate: boolean }> {
      const { id = crypto.randomUUID(), tx } = check(schemas.start, given, "start options");
      const workflow = catalog.listed(chosen);
      const journal = journalOf(workflow, id, tx);
      const input = throughJson(value, "input");
      if (workflow.input) await conform(workflow.input, input, "input");
      const isNew = await journal.update(starting({ workflow: workflow.name, version: workflow.version, input }));
      return { id, duplicate: !isNew };
    },

    async signal(workflow, id, signal, payload, given = {}): Promise<boolean> {
      const { idempotencyKey, tx } = check(schemas.signal, given, "signal options");
      const value = throughJson(payload ?? null, "signal");
      const journal = await journalOf(workflow, id, tx).load();
      const { start } = journal.history;
      const own = start && catalog.find(start.workflow, start.version);
      await conform(signalSchema(own ?? workflow, signal), value, `signal ${quote(signal)}`);
      return await journal.signal(signal, value, idempotencyKey);
    },

    async waitFor(workflow, id, given = {}): Promise<RunStatus<never>> {
      const { timeout, signal } = check(schemas.waitFor, given, "waitFor options");
      const journal = journalOf(workflow, id);
      signal?.throwIfAborted();
      const history = await waiters().wait(journal, timeout, hasGroup, signal);
      assertExists(journal.key, history);
      return history.status() as RunStatus<never>;
    },

    cancel: async (workflow, id) => await (await journalOf(workflow, id).load()).update(cancelling),
    retry: async (workflow, id) => await (await journalOf(workflow, id).load()).update(retrying),

    group(given = {}): TypedGroup {
      assertDirect("group");
      const fields = Object.fromEntries([...CONSUMER_OPTIONS, "retry", "timeout"].map((field) => [field, anything]));
      const { retry, timeout, ...own } = check(options(fields), given, "workflow group options");
      const handler = createHandler({
        catalog,
        open,
        stepDefaults: stepPolicy({ retry, timeout }, DEFAULT_POLICY, "workflow group options"),
        turn: sharedTurns(),
        cancelTimer: (id) => (client as Client).topics.cancel(name, { id }),
        track: (journal) => waiters().track(journal),
      });
      hasGroup = true;
      return topic.group(
        GROUP,
        { ...own, ...FIXED_OPTIONS },
        Object.fromEntries(WAKING.map((each) => [each, handler])),
      );
    },
  };
}
