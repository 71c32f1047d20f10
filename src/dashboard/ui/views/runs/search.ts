/**
 * Finds runs by state. Nothing indexes that, so it reads the log backwards, a bounded stretch at a time. A run is
 * listed at the message that last changed its state, and so on one page only.
 */
import { History, type RunState, type RunStatus, STATE_CHANGES } from "../../../../workflow/history.ts";
import { runId, workflowOf } from "../../../../workflow/messages.ts";
import { type Api, type LogMessage, path, query } from "../../api.ts";
import { type RunMessage, runMessages } from "./journal.ts";

export interface RunFilter {
  state?: RunState | undefined;
  workflow?: string | undefined;
  id?: string | undefined;
}

export interface ListedRun extends Omit<RunStatus, "result"> {
  key: string;
  since: Date;
}

export interface RunPage {
  runs: ListedRun[];
  /** Where the next page starts, and the time of the last message that this one looked at. */
  next?: { id: number; at: string };
}

const PAGE = 25;
/** The reads of one page. The first is usually enough. */
const READS = [500, 2500, 5000, 5000, 5000, 5000, 5000];
const READ_BYTES = 2_000_000;
/** Of the runs that one page looks up. */
const MAX_LOOKUPS = 100;
const LOOKUP_BYTES = 100_000;
const MAX_REMEMBERED = 100_000;

export class RunSearch {
  readonly #api: Api;
  readonly #log: string;
  readonly #filter: RunFilter;
  /** By key, the newest change that has been read. It spares the lookups for a run's older ones. */
  readonly #newest = new Map<string, number>();

  constructor(api: Api, topic: string, filter: RunFilter) {
    this.#api = api;
    this.#log = path`/topics/${topic}/messages`;
    this.#filter = filter;
  }

  async page(from: number | string | undefined, signal: AbortSignal): Promise<RunPage> {
    const { state } = this.#filter;
    const name = state === undefined || state === "running" || state === "waiting" ? undefined : "ended";
    const runs: ListedRun[] = [];
    let next: RunPage["next"];
    let lookups = 0;
    for (const limit of READS) {
      const read = await this.#read({ name, from: next?.id ?? from, limit, maxBytes: READ_BYTES }, signal);
      if (read.length === 0) return { runs };
      const candidates = runMessages(read).filter((message) => this.#isCandidate(message));
      while (candidates.length > 0) {
        if (runs.length === PAGE || lookups >= MAX_LOOKUPS) {
          return { runs, next: { id: candidates[0]!.id, at: candidates[0]!.createdAt.toJSON() } };
        }
        const batch = candidates.splice(0, PAGE - runs.length);
        lookups += batch.length;
        runs.push(...(await Promise.all(batch.map((change) => this.#lookUp(change, signal)))).flat());
      }
      // These have nothing older.
      for (const { key, name } of read) if (name === "started") this.#newest.delete(key!);
      const last = read.at(-1)!;
      if (last.id === 1) return { runs };
      next = { id: last.id - 1, at: last.createdAt };
    }
    return { runs, next };
  }

  #read(filter: Record<string, string | number | undefined>, signal: AbortSignal): Promise<LogMessage[]> {
    signal.throwIfAborted();
    return this.#api.get(this.#log + query({ ...filter, reverse: "true" }), signal);
  }

  #isCandidate(message: RunMessage): boolean {
    const { id, key, name } = message;
    const { state, workflow = workflowOf(key), id: wanted = runId(key) } = this.#filter;
    if (!STATE_CHANGES.includes(name) || key !== `${workflow}/${wanted}`) return false;
    const newest = Math.max(id, this.#newest.get(key) ?? 0);
    if (this.#newest.size >= MAX_REMEMBERED) this.#newest.clear();
    this.#newest.set(key, newest);
    return id === newest && (state === undefined || foldEnd([message]).state === state);
  }

  /** Reads only the end of the run's history. Gives nothing if its state has changed since, or it is gone. */
  async #lookUp({ id, key, createdAt }: RunMessage, signal: AbortSignal): Promise<ListedRun[]> {
    for (let from: number | undefined, limit = 20; (from ?? id) >= id; limit = 1000) {
      const read = await this.#read({ key, from, limit, maxBytes: LOOKUP_BYTES }, signal);
      const messages = runMessages(read);
      const change = messages.find(({ name }) => STATE_CHANGES.includes(name));
      if (change?.id === id) {
        const { state, error, steps } = foldEnd(messages.reverse());
        // Only here is it known that no later message has ended a wait.
        const waits = from === undefined ? steps.filter((step) => step.state === "waiting") : [];
        return [{ key, since: createdAt, state, error, steps: waits }];
      }
      if (change || read.length === 0) break;
      from = read.at(-1)!.id - 1;
    }
    return [];
  }
}

/** The state is right if the messages include a change of it. The steps are only those that they mention. */
function foldEnd(messages: RunMessage[]): RunStatus {
  const history = new History();
  history.apply({ name: "started", payload: { workflow: "", version: 1 } }, 0, 0);
  for (const message of messages) history.apply(message, message.id, message.createdAt.getTime());
  return history.status();
}
