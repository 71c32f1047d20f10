/** The group's handler: takes the run that a message wakes, and tidies up after one that has ended. */
import type { GroupOptions, HandlerContext } from "../../mod.ts";
import { PgTopicError } from "../model/errors.ts";
import { PermanentError, RetryLater } from "../model/handler-errors.ts";
import type { Message } from "../model/message.ts";
import { Activation, type ActivationHost, superseded } from "./activation.ts";
import { cancelChildren, reportToParent } from "./children.ts";
import { describeWorkflow, type StepOptions, type Workflow } from "./definition.ts";
import type { History } from "./history.ts";
import type { Journal } from "./journal.ts";
import type { Entry } from "./messages.ts";
import { isRefusal } from "./values.ts";

export const CONSUMER_OPTIONS = [
  "concurrency",
  "batchSize",
  "lease",
  "pollInterval",
  "stopTimeout",
  "upkeep",
  "limits",
  "onError",
] as const;

/** `concurrency` counts runs that are not waiting. `retry` and `timeout` are the defaults for steps. */
export interface WorkflowGroupOptions extends Pick<GroupOptions, typeof CONSUMER_OPTIONS[number]>, StepOptions {}

/** Steps have timeouts, and a run has none. A dead letter would strand its run. */
export const FIXED_OPTIONS: GroupOptions = { timeout: "36500d", retry: { attempts: 1_000_000_000, maxBackoff: "1m" } };

/** Attempts of a message are used by crashes of its own, and by errors of the database that are not outages. */
const MAX_ATTEMPTS = 10;
/** How many runs a worker remembers the last wait of. */
const REMEMBERED_RUNS = 1000;

export interface HandlerHost extends ActivationHost {
  cancelTimer(id: number): Promise<unknown>;
  track(journal: Journal): () => void;
}

type Wake = Message & Entry & { key: string };

export function createHandler(host: HandlerHost): (message: Message, context: HandlerContext) => Promise<void> {
  /** Spares a load for each of many signals or reports that one replay has dealt with. */
  const rested = new Map<string, History["rested"]>();

  async function handle(wake: Wake, context: HandlerContext): Promise<void> {
    const known = rested.get(wake.key);
    // After a restore, a new message can have an old id.
    if (wake.key === null || (isDealtWith(wake, known) && wake.createdAt.getTime() <= known!.at)) return;
    const journal = host.open(wake.key);
    const takenAt = context.now().getTime();
    await resume(wake, journal, takenAt, context).finally(host.track(journal));
    if (journal.history.end) await tidyUp(wake, journal, takenAt);
    remember(journal, context.now().getTime());
  }

  async function resume(wake: Wake, journal: Journal, takenAt: number, context: HandlerContext): Promise<void> {
    if (wake.name === "started") {
      // If the run has more messages, the append of `running` will say so.
      journal.history.apply(wake, journal.lastId = wake.id, NaN);
    } else await journal.refresh();

    let workflow: Workflow | undefined;
    await journal.update((history) => {
      context.signal.throwIfAborted();
      workflow = undefined;
      const { start, end } = history;
      if (!start || end || isDealtWith(wake, history.rested)) return [];
      if (history.takenAt! > takenAt) throw superseded();
      if (wake.attempt > MAX_ATTEMPTS) return [{ name: "ended", payload: { state: "failed", error: UNRUNNABLE } }];
      workflow = host.catalog.find(start.workflow, start.version);
      if (workflow) return [{ name: "running", payload: { at: takenAt } }];
      const error = `The worker does not list ${describeWorkflow({ name: start.workflow, version: start.version })}`;
      return history.unlisted ? [] : [{ name: "unlisted", payload: { error } }];
    });

    const { history } = journal;
    if (workflow) {
      // The clock that a worker keeps may be a little behind the one that has delivered a timer.
      const floor = Math.max(history.rested.at, wake.name === "timer" ? wake.payload.until : 0);
      const now = (): number => Math.max(floor, context.now().getTime());
      await new Activation(host, journal, now).run(workflow, context.signal);
    } else if (history.unlisted && !history.end && !isDealtWith(wake, history.rested)) {
      // Soon at first, because during a deployment another worker has the version.
      const waitedMs = takenAt - (wake.name === "timer" ? wake.payload.until : wake.createdAt.getTime());
      throw new RetryLater(Math.min(60_000, Math.max(250, waitedMs / 2)), { cause: history.unlisted });
    }
  }

  /** The message stays unsettled until this is done, so a crash repeats it. A cancel has a message of its own. */
  async function tidyUp(wake: Wake, journal: Journal, now: number): Promise<void> {
    const { end, timers } = journal.history;
    if (end!.state === "cancelled" ? wake.name !== "cancel" : wake.id > end!.id) return;
    await Promise.all([
      reportToParent(host.open, journal),
      end!.state === "cancelled" && cancelChildren(host.open, journal),
      ...timers.filter(({ until }) => until > now).map(({ id }) => host.cancelTimer(id)),
    ]);
  }

  function remember({ key, history }: Journal, now: number): void {
    rested.delete(key);
    rested.set(key, history.end ? { id: history.end.id, at: now } : history.rested);
    if (rested.size > REMEMBERED_RUNS) rested.delete(rested.keys().next().value!);
  }

  return (message, context) =>
    handle(message as Wake, context).catch((error: unknown) => {
      // Its children's results have made the history too large to load.
      if (isRefusal(error)) throw new PermanentError("The run cannot go on", { cause: error });
      throw error instanceof PgTopicError && error.retryable ? new RetryLater(1000, { cause: error }) : error;
    });
}

const UNRUNNABLE = `Workers crashed in the run, or could not record it, ${MAX_ATTEMPTS} times in a row`;

function isDealtWith(wake: Wake, rested: History["rested"] | undefined): boolean {
  if (!rested || wake.id >= rested.id || wake.name === "cancel") return false;
  return wake.name !== "timer" || wake.payload.until <= rested.at;
}
