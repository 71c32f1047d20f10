/** The page's side of the worker: what has happened in the run, and how much of it has been shown. */
import type { Outcome } from "../../play.ts";
import { receiveResponse } from "../fetch-bridge.ts";
import type { Command, Entry, Notice, SqlReply } from "../protocol.ts";
import { catalog } from "./catalog.ts";

/** Set by the build. */
declare const WORKER_FILE: string;

export type Phase =
  | { name: "idle" | "running" | "stopped" }
  | { name: "paused"; next: string; line?: number }
  | { name: "ended"; outcome: Outcome }
  | { name: "broken"; text: string };

/** A scenario takes a fraction of a second. Each entry stays for this long, so that the eye can follow. */
const DWELL_MS: Partial<Record<Entry["kind"], number>> = { step: 500, frame: 350, check: 150, say: 100 };
/** A run that is much longer than the scenarios is shown at once. */
const MAX_PACED_ENTRIES = 600;
/** An edited scenario that has run for this long may never end. */
const OVERDUE_MS = 4000;

export class Session {
  /** How much of PGlite has been downloaded, from 0 to 1, or `undefined` once it runs. */
  loading: number | undefined;
  /** The entries shown so far. */
  entries: Entry[] = [];
  /** The source of the current run. */
  source: string | undefined;
  /** Goes up whenever the database is emptied. */
  generation = 0;
  /** Whether the reader's code has been running for suspiciously long. */
  overdue = false;
  onChange: () => void = () => {};

  #worker!: Worker;
  #phase: Phase = { name: "idle" };
  #unshown: Entry[] = [];
  /** Whether the reader's code or SQL has run in this worker. It may have left timers, globals or tables behind. */
  #tainted = false;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #overdueTimer: ReturnType<typeof setTimeout> | undefined;
  /** Ends each console statement that still waits for its reply. */
  readonly #queries = new Set<(reply: SqlReply) => void>();

  constructor() {
    this.#startWorker();
  }

  /** The run counts as running until all that it did has been shown. */
  get phase(): Phase {
    return this.#unshown.length > 0 ? { name: "running" } : this.#phase;
  }

  /** Whether the worker is in the middle of something that only ending it can interrupt. */
  get busy(): boolean {
    return this.#phase.name === "running" || this.#phase.name === "paused" || this.#queries.size > 0;
  }

  /** Goes on for that many steps. It starts afresh unless this same source is paused. */
  advance(source: string, steps: number): void {
    if (this.#phase.name === "paused" && source === this.source) {
      this.#send({ type: "continue", steps });
    } else {
      this.#forget(this.busy);
      this.source = source;
      this.#tainted = !catalog.some((scenario) => scenario.source === source);
      this.#send({ type: "run", source, steps });
    }
    this.#enter({ name: "running" });
  }

  /** Keeps what has been shown. The worker may be further on, or in an endless loop, so it is ended, with its data. */
  stop(): void {
    this.#unshown = [];
    this.#startWorker();
    this.#enter({ name: "stopped" });
  }

  /** Empties the scenario's schema, or with `everything` starts a new database. */
  reset(everything: boolean): void {
    const used = this.source !== undefined;
    if (!this.#forget(everything || this.busy) && used) this.#send({ type: "clear" });
    this.#enter({ name: "idle" });
  }

  sql(text: string): Promise<SqlReply> {
    if (this.#phase.name === "broken") return Promise.resolve({ error: "There is no database. Reset tries again." });
    this.#tainted = true;
    return new Promise((resolve) => {
      const finish = (reply: SqlReply): void => {
        this.#queries.delete(finish);
        resolve(reply);
        this.onChange();
      };
      this.#queries.add(finish);
      this.#call({ type: "sql", text }).onmessage = ({ data }) => finish(data);
      this.onChange();
    });
  }

  readonly fetch = (path: string, { method, headers, body, signal }: RequestInit): Promise<Response> =>
    receiveResponse(this.#call({ type: "fetch", path, method, headers, body }), signal);

  /** Returns whether it started a new worker. */
  #forget(newWorker: boolean): boolean {
    newWorker ||= this.#tainted || this.#phase.name === "broken";
    if (newWorker) this.#startWorker();
    else this.generation++;
    this.#show(Infinity);
    this.entries = [];
    this.source = undefined;
    return newWorker;
  }

  #startWorker(): void {
    if (this.#worker) {
      this.#worker.onmessage = null;
      this.#worker.terminate();
    }
    for (const finish of this.#queries) finish({ error: "Stopped." });
    this.generation++;
    this.loading = 0;
    this.#tainted = false;
    this.#worker = new Worker(new URL(WORKER_FILE, import.meta.url), { type: "module" });
    this.#worker.onmessage = ({ data }) => this.#receive(data);
    this.#worker.onerror = ({ message }) => this.#receive({ type: "broken", text: message || "It did not load." });
  }

  #receive(notice: Notice): void {
    switch (notice.type) {
      case "loading":
      case "ready":
        // The other downloads go on after one has failed.
        if (this.#phase.name === "broken") return;
        this.loading = notice.type === "loading" ? notice.fraction : undefined;
        this.#watchForOverdue();
        return this.onChange();
      case "broken":
        this.loading = undefined;
        for (const finish of this.#queries) finish({ error: notice.text });
        return this.#enter({ name: "broken", text: notice.text });
      case "paused":
        return this.#enter({ name: "paused", next: notice.next, line: notice.line });
      case "ended":
        return this.#enter({ name: "ended", outcome: notice.outcome });
      case "entry":
        // The worker may not have heard yet that its run is over.
        if (this.source === undefined) return;
        this.#unshown.push(notice.entry);
        if (this.#phase.name !== "running" && this.#timer === undefined) {
          this.#show(Infinity);
          return this.onChange();
        }
        // No render for each entry: a loop sends a thousand at once.
        this.#timer ??= setTimeout(() => this.#tick());
    }
  }

  #tick(): void {
    const paced = !matchMedia("(prefers-reduced-motion: reduce)").matches &&
      this.entries.length + this.#unshown.length < MAX_PACED_ENTRIES;
    const next = paced ? this.#unshown.findIndex(({ kind }) => DWELL_MS[kind]) : -1;
    const dwellMs = next < 0 ? undefined : DWELL_MS[this.#unshown[next]!.kind];
    this.#show(next < 0 ? Infinity : next + 1);
    if (dwellMs) this.#timer = setTimeout(() => this.#tick(), dwellMs);
    this.onChange();
  }

  #show(count: number): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#unshown.length > 0) this.entries = [...this.entries, ...this.#unshown.splice(0, count)];
  }

  #enter(phase: Phase): void {
    this.#phase = phase;
    this.#watchForOverdue();
    this.onChange();
  }

  #watchForOverdue(): void {
    clearTimeout(this.#overdueTimer);
    this.overdue = false;
    if (this.#phase.name !== "running" || this.loading !== undefined || !this.#tainted) return;
    this.#overdueTimer = setTimeout(() => {
      this.overdue = true;
      this.onChange();
    }, OVERDUE_MS);
  }

  #send(command: Command): void {
    this.#worker.postMessage(command);
  }

  #call(command: Command): MessagePort {
    const { port1, port2 } = new MessageChannel();
    this.#worker.postMessage(command, [port2]);
    return port1;
  }
}
