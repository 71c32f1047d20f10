/** Starts, stops and drains groups as one. Each still runs on its own consumer. */
import * as v from "valibot";
import type { ConsumeOptions } from "../consume/consumer.ts";
import type { DrainResult } from "../consume/loop.ts";
import { check } from "../model/check.ts";
import { hasCode, invalidArgument, PgTopicError } from "../model/errors.ts";
import { checkSettings, DEFAULT_SETTINGS } from "../postgres/topic-settings.ts";
import { abortSignal, duration, list, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import { quote } from "../util/text.ts";
import { backoffMs, onAbort, sleep, withTimeout } from "../util/timers.ts";
import type { TopicDefinition } from "./definition.ts";
import { checkGroup, peek, type RunnableGroup, type TypedGroup } from "./group.ts";
import type { AppHost } from "./topic.ts";

export interface WorkerDrainOptions extends ConsumeOptions {
  /** After this long it stops gracefully. */
  timeout?: Duration;
}

export interface GroupWorker {
  /**
   * Registers the topics and checks every group, then runs them until the signal aborts or the client closes. It waits
   * out outages. A permanent error in one group stops them all gracefully, and then rejects.
   */
  run(options?: ConsumeOptions): Promise<void>;
  /** Starts as `run` does, handles what is due, including what its handlers produce for each other, and returns. */
  drain(options?: WorkerDrainOptions): Promise<DrainResult>;
}

/** For the harness, which drains the groups itself. */
export interface WorkerParts {
  readonly groups: readonly RunnableGroup[];
  prepare(): Promise<void>;
}

/** A registered symbol, so that it is the same in the ESM and CommonJS builds. */
const PARTS = /* @__PURE__ */ Symbol.for("pgtopic.worker");
const MAX_OUTAGE_PAUSE_MS = 5000;

export function partsOf(worker: unknown): WorkerParts | undefined {
  return (worker as { [PARTS]?: WorkerParts } | null)?.[PARTS];
}

export function createWorker(host: AppHost, given: readonly TypedGroup[]): GroupWorker {
  const { running } = host;
  const groups = check(list(v.unknown()), given, "worker", "Write client.worker([billing, audit]).")
    .map((group) => checkGroup(group, host));
  assertDistinct(groups);
  const topics = topicsOf(groups);
  const signal = v.optional(abortSignal());
  let isPrepared = false;

  /** Everything that can refuse a group at its start does so here, before any handler has run. */
  async function prepare(stop?: AbortSignal, waitsForOthers = false): Promise<void> {
    for (const { name, settings } of topics) {
      if (stop?.aborted) return;
      await host.register(name, settings);
    }
    for (const group of groups) {
      if (stop?.aborted) return;
      await peek(group).catch((error: unknown) => {
        // In a rolling deployment the old processes still hold the group. Its consumer waits, and the others start.
        if (!(waitsForOthers && hasCode(error, "GROUP_CONFLICT") && error.retryable)) throw error;
      });
    }
  }

  async function prepareThroughOutages(stop: AbortSignal): Promise<void> {
    for (let tries = 0; !stop.aborted; tries++) {
      try {
        return await prepare(stop, true);
      } catch (error) {
        if (!(error instanceof PgTopicError && error.retryable)) throw error;
        if (tries === 0) host.log("warn", "The worker cannot start yet, and keeps trying", { error: error.message });
        await sleep(backoffMs(tries, 100, MAX_OUTAGE_PAUSE_MS), stop);
      }
    }
  }

  async function run(stop: AbortSignal): Promise<void> {
    const others = new Set([...running].flat().map(describeGroup));
    for (const { topic, name } of groups.filter((group) => others.has(describeGroup(group)))) {
      const message = "This client already runs the group in a worker, so both sets of handlers share its messages. " +
        "After a hot reload, stop the old worker";
      host.log("warn", message, { topic, group: name });
    }
    const own = [...groups];
    running.add(own);
    const forget = onAbort(stop, () => running.delete(own));
    try {
      await prepareThroughOutages(stop);
      if (stop.aborted) return;
      await together(groups, stop, ({ consumer, handler }, signal) => consumer.consume(handler, { signal }));
    } finally {
      forget();
      running.delete(own);
    }
  }

  async function drain(stop: AbortSignal): Promise<DrainResult> {
    await prepareOnce();
    const total = { handled: 0, failed: 0 };
    let states: Pick<DrainResult, "more" | "nextDueAt">[] | undefined;
    while (!states && !stop.aborted) {
      const round = await together(
        groups,
        stop,
        ({ consumer, handler }, signal) => consumer.drain(handler, { signal }),
      );
      for (const { handled, failed } of round) {
        total.handled += handled;
        total.failed += failed;
      }
      // A handler may have produced for a group that had already finished.
      if (groups.length === 1 || round.every(({ handled, failed }) => handled + failed === 0)) states = round;
    }
    states ??= (await together(groups, stop, peek)).map(({ more, atGap, nextDueAt }) => ({
      more: more || atGap,
      nextDueAt: nextDueAt === null ? null : new Date(nextDueAt),
    }));
    const dueMs = Math.min(...states.map(({ nextDueAt }) => nextDueAt?.getTime() ?? Infinity));
    return { ...total, more: states.some(({ more }) => more), nextDueAt: dueMs === Infinity ? null : new Date(dueMs) };
  }

  async function prepareOnce(): Promise<void> {
    if (!isPrepared) await prepare();
    isPrepared = true;
  }

  const worker: GroupWorker = {
    async run(given = {}): Promise<void> {
      await host.lifetime.run(check(options({ signal }), given, "run options").signal, run);
    },
    async drain(given = {}): Promise<DrainResult> {
      const checked = check(options({ signal, timeout: v.optional(duration()) }), given, "drain options");
      try {
        return await host.lifetime.run(checked.signal, (stop) => withTimeout(stop, checked.timeout, drain));
      } catch (error) {
        isPrepared = false;
        throw error;
      }
    },
  };
  return Object.assign(worker, { [PARTS]: { groups, prepare: prepareOnce } satisfies WorkerParts });
}

/** Runs `work` for all the groups at once. The first error stops the others, and is thrown once they have ended. */
async function together<Result>(
  groups: readonly RunnableGroup[],
  stop: AbortSignal,
  work: (group: RunnableGroup, signal: AbortSignal) => Promise<Result>,
): Promise<Result[]> {
  const all = new AbortController();
  const forget = onAbort(stop, () => all.abort());
  const started = groups.map((group) => work(group, all.signal));
  try {
    return await Promise.all(started);
  } finally {
    forget();
    all.abort();
    await Promise.allSettled(started);
  }
}

function describeGroup({ topic, name }: TypedGroup): string {
  return `group ${JSON.stringify(name)} of topic ${JSON.stringify(topic)}`;
}

function assertDistinct(groups: readonly TypedGroup[]): void {
  if (groups.length === 0) throw invalidArgument("Invalid worker: it has no groups", "List at least one.");
  const repeated = groups.map(describeGroup).find((group, index, all) => all.indexOf(group) < index);
  if (!repeated) return;
  throw invalidArgument(
    `Invalid worker: it has ${repeated} twice`,
    "A group has one set of handlers. Merge the two, or rename one so that each receives every message.",
  );
}

/** Two definitions of a topic may list different types. With different settings, each would undo the other's. */
function topicsOf(groups: readonly RunnableGroup[]): TopicDefinition[] {
  const topics = new Map<string, TopicDefinition>();
  const inFull = ({ settings }: TopicDefinition): string =>
    JSON.stringify({ ...DEFAULT_SETTINGS, ...checkSettings(settings) });
  for (const group of groups) {
    const { definition } = group.origin();
    if (inFull(topics.get(group.topic) ?? definition) !== inFull(definition)) {
      throw invalidArgument(
        `Invalid worker: topic ${quote(group.topic)} is defined twice, with different settings`,
        "Define it once, and import that definition.",
      );
    }
    topics.set(group.topic, definition);
  }
  return [...topics.values()];
}
