/**
 * What a group owes, by docs/concepts.md and docs/guarantees.md. The docs leave open how far a claim looks and which
 * due messages it takes, so a pull is not predicted: `pull.ts` judges the one that happened.
 */
import assert from "node:assert/strict";
import type { Group as Listed, OutcomeState, Position, SeekPreview } from "pgtopic";
import { matchesAny } from "./bindings.ts";
import { GROUP, Limits } from "./limits.ts";
import { comesBefore, isDelayed, type Log, type Row } from "./log.ts";
import { Skipped } from "./skipped.ts";
import { ALL_TYPES, type Type, typeOf, TYPES } from "./types.ts";

export interface Declaration {
  types: readonly Type[] | "any";
  bindings: readonly string[];
}

/** What all the group's consumers are given, and keep. */
export interface Settings {
  ordering: "key" | "none";
  onDead: "continue" | "hold";
  tombstones: boolean;
  results: false | { keepFor: number };
  lease: number;
  retry: { attempts: number; backoff: number; maxBackoff: number };
}

/** The suspects of a larger lease first run in small leases. */
const LARGEST_TO_RUN_ALONE = 64;

/** A message that the cursor has passed, and that is not done. */
export interface Owed {
  row: Row;
  state: "waiting" | "leased" | "dead";
  attempts: number;
  expiries: number;
  /** The last lease that expired with it was a large one. */
  bulkExpiry?: boolean;
  /** It falls due between these two, which differ by a backoff's jitter. */
  dueFrom: number;
  dueBy: number;
  /** It has been delivered, and so keeps its place in its key's order while it is not due. */
  started: boolean;
  failed: boolean;
  redriven: boolean;
  replayed: boolean;
  /** It is stale, and a pull has dropped some such messages without showing which. */
  doubtful: boolean;
}

export interface Lease {
  messages: Owed[];
  expiresAt: number;
  isolated: boolean;
}

export type Outcome = "done" | "failed" | "permanent" | "unlisted" | { retryAfter: number };

export class Group {
  claimed: number;
  skipped = 0;
  paused = false;
  /** After a seek back or a new declaration, a claim looks for delayed messages, and need not give id order. */
  hasSoughtDelays = false;
  readonly owed = new Map<number, Owed>();
  /** By token. An expired lease stays until a claim takes it over. */
  readonly leases = new Map<string, Lease>();
  readonly limits: Limits;
  /** For each tenant that could be served, how many pulls in a row have served only others. */
  readonly passedOver = new Map<string | null, number>();
  readonly results = new Map<number, string>();
  readonly cancelled = new Set<number>();
  /** How the messages that are not owed last ended, unless they were passed without being delivered. */
  readonly #endings = new Map<number, "done" | "dead">();
  /** The highest id that a seek forward has passed. */
  #soughtPast = 0;
  readonly #remembered = new Skipped();
  /** Delayed messages up to this id lie before the group's start, or a seek has abandoned them. */
  #floor: number;
  /** The group may still be looking for delayed messages from this time on. An empty pull makes it exact. */
  expectsFrom = Infinity;

  constructor(readonly log: Log, readonly settings: Settings, public declaration: Declaration, start: number) {
    this.claimed = this.#floor = start;
    this.limits = new Limits(log, () => this.having("leased").map(({ row }) => row));
  }

  /** In id order. */
  having(...states: Owed["state"][]): Owed[] {
    return [...this.owed.values()].filter(({ state }) => states.includes(state)).sort((a, b) => a.row.id - b.row.id);
  }

  /** The key by which the message is ordered. A replay does not know whether the group's consumers want that. */
  keyOf({ row, replayed }: Owed): string | null {
    return this.settings.ordering === "key" || replayed ? row.key : null;
  }

  /** Where a replay puts a message among delayed ones is open. */
  precedes(a: Owed, b: Owed): boolean | undefined {
    return this.log.hasDelays && (a.replayed || b.replayed) ? undefined : comesBefore(a.row, b.row);
  }

  /** The dead letters that keep their keys. */
  holders(): Owed[] {
    return this.settings.onDead === "hold" ? this.having("dead").filter(({ row }) => row.key !== null) : [];
  }

  isHeld({ key }: Row): boolean {
    return this.holders().some(({ row }) => row.key === key);
  }

  lists(type: Type, { types } = this.declaration): boolean {
    return types === "any" || types.includes(type);
  }

  whySkipped(row: Row) {
    if (this.lists(typeOf(row))) return this.#whyLeftOut(row);
    return row.name === null ? "a row of another version is skipped" : "a row of another name is skipped";
  }

  #whyLeftOut(row: Row) {
    if (row.cancelled) return "a cancelled row is skipped";
    if (!matchesAny(this.declaration.bindings, row.routingKey)) return "a row that matches no binding is skipped";
    return this.log.isSuperseded(row) ? "a superseded row is skipped" : undefined;
  }

  /** A claim that gets to it drops it, and counts it as skipped. */
  isStale(row: Row): boolean {
    return this.log.isSuperseded(row) || this.cancelled.has(row.id);
  }

  /** Returns whether it counts. */
  cancel(row: Row): boolean {
    const message = this.owed.get(row.id);
    const isUnread = row.id > this.claimed && !this.whySkipped(row);
    if (this.cancelled.has(row.id) || row.cancelled || message?.state === "dead" || !(message || isUnread)) {
      return false;
    }
    this.cancelled.add(row.id);
    this.log.reach(`${message ? `a ${message.state}` as const : "an unread"} message is cancelled for a group`);
    if (message?.state !== "waiting") return true;
    // A delayed message may have been set aside, or may still be in the log.
    if (isDelayed(row) && !message.started && !message.redriven) message.doubtful = row.dueAt <= this.log.now;
    else this.owed.delete(row.id);
    return true;
  }

  /** What `waitFor` may say. */
  outcomesOf(row: Row): OutcomeState[] {
    const message = this.owed.get(row.id);
    if (row.cancelled || this.cancelled.has(row.id)) return ["cancelled"];
    if (message?.state === "dead") return ["dead"];
    const lease = [...this.leases.values()].find(({ messages }) => messages.includes(message!));
    if (lease) return [lease.expiresAt > this.log.now ? "running" : "pending"];
    if (row.id > this.claimed || (message && !message.doubtful)) return ["pending"];
    const hasResult = this.results.has(row.id);
    const ending = this.#endings.get(row.id);
    if (ending) return [ending === "done" && this.log.isSuperseded(row) && !hasResult ? "skipped" : ending];
    // A result from before a seek back stands if the replay skips its message, unless a seek forward abandons that.
    const passed: OutcomeState[] = !hasResult
      ? ["skipped"]
      : row.id <= this.#soughtPast
      ? ["done", "skipped"]
      : ["done"];
    return message ? ["pending", ...passed] : passed;
  }

  /** The delayed rows behind the cursor. */
  #delayed(): Row[] {
    return [...this.log.rows.values()].filter((row) =>
      isDelayed(row) && row.id > this.#floor && row.id <= this.claimed
    );
  }

  /** Whether the group takes a delayed row behind its cursor, when it gets to its time. */
  #takesLater(row: Row, declaration = this.declaration): boolean {
    return this.lists(typeOf(row), declaration) && matchesAny(declaration.bindings, row.routingKey) && !row.cancelled &&
      !this.#remembered.has(row);
  }

  /** Nothing shows whether the group has got to a message that is due, and so which declaration will judge it. */
  isUnclearUnder(declaration: Declaration): boolean {
    const next = [...this.log.rows.values()].find(({ id }) => id > this.claimed);
    const from = Math.min(this.expectsFrom, next?.createdAt ?? Infinity);
    return this.#delayed().some((row) =>
      row.dueAt >= from && row.dueAt <= this.log.now && this.#takesLater(row) !== this.#takesLater(row, declaration)
    );
  }

  /** Nor whether a replay gives it a row of its own, with its key. */
  get isReplayUnclear(): boolean {
    return this.#delayed().some((row) => row.dueAt <= this.log.now && this.#remembered.has(row)) &&
      (this.settings.ordering === "none" || this.expectsFrom <= this.log.now);
  }

  /** Each pull begins with this, also while the group is paused. */
  declare(declaration: Declaration): void {
    if (JSON.stringify(declaration) === JSON.stringify(this.declaration)) return;
    this.declaration = declaration;
    this.#remembered.endStretches(this.claimed);
    this.#expectAfter(this.log.now);
  }

  /** The delayed messages that fall due after this time are judged anew. */
  #expectAfter(time: number): void {
    this.expectsFrom = -Infinity;
    this.hasSoughtDelays = true;
    for (const row of this.#delayed().filter(({ dueAt }) => dueAt > time)) {
      if (this.#takesLater(row)) this.#owe(row, false);
      else {
        this.owed.delete(row.id);
        this.#endings.delete(row.id);
      }
    }
  }

  /** After an empty pull that no limit held back. */
  caughtUp(): void {
    this.expectsFrom = Math.min(
      ...this.having("waiting").filter((each) => this.#isNotDue(each)).map(({ row }) => row.dueAt),
    );
  }

  #isNotDue({ row, started }: Owed): boolean {
    return !started && row.dueAt > this.log.now;
  }

  /** The rows that the cursor passes are owed from now on, or skipped. Returns how many are skipped. */
  moveCursor(claimed: number): number {
    const { log } = this;
    assertBetween("claimed", claimed, [this.claimed, log.drawn]);
    const rows = [...log.rows.values()].filter(({ id }) => id > this.claimed && id <= claimed);
    if (rows.length < claimed - this.claimed) log.reach("a cursor passes a gap");
    this.claimed = claimed;
    let skipped = 0;
    for (const row of rows) {
      const why = this.whySkipped(row);
      if (!why) {
        this.#owe(row, false);
        continue;
      }
      if (!this.lists(typeOf(row))) this.#remembered.pass(row, !this.#whyLeftOut(row));
      log.reach(why);
      skipped++;
    }
    return skipped;
  }

  #owe(row: Row, replayed: boolean): void {
    this.#endings.delete(row.id);
    const fresh = { attempts: 0, expiries: 0, started: false, failed: false, redriven: false, doubtful: false };
    this.owed.set(row.id, { row, state: "waiting", dueFrom: row.dueAt, dueBy: row.dueAt, replayed, ...fresh });
    if (isDelayed(row)) this.expectsFrom = Math.min(this.expectsFrom, row.dueAt);
  }

  /** Returns how many rows it has to deliver. */
  replaySkipped(): number {
    const rows = this.#remembered.take((row) => row.id <= this.claimed && this.lists(typeOf(row)))
      .filter((row) => this.log.rows.has(row.id) && !this.whySkipped(row));
    for (const row of rows) this.#owe(row, row.dueAt <= this.log.now);
    return rows.length;
  }

  dropCancelled(): void {
    for (const { row } of this.having("waiting").filter(({ row }) => row.cancelled)) {
      this.log.reach("a message that a group has set aside is cancelled");
      this.owed.delete(row.id);
    }
  }

  unread(): Row[] {
    return [...this.log.rows.values()].filter((row) => row.id > this.claimed && !this.whySkipped(row));
  }

  /** All that the group has yet to finish. */
  left(): Row[] {
    return [...this.having("waiting", "leased").map(({ row }) => row), ...this.unread()];
  }

  /** The least and the most that `topics.health` may count as unresolved. */
  unresolved(type: Type): [number, number] {
    return countRange(
      this.having("waiting", "leased").filter(({ row }) => typeOf(row) === type && this.log.rows.has(row.id)),
    );
  }

  /** Why a pull with this declaration has to be refused, if it has. */
  conflictWith(wanted: Declaration): "lease" | "stranded" | "perhaps stranded" | undefined {
    if (JSON.stringify(wanted) === JSON.stringify(this.declaration)) return undefined;
    if ([...this.leases.values()].some(({ expiresAt }) => expiresAt > this.log.now)) return "lease";
    const dropped = ALL_TYPES.filter((type) => this.lists(type) && !this.lists(type, wanted));
    if (this.unread().some((row) => dropped.includes(typeOf(row)))) return "stranded";
    if (dropped.some((type) => this.unresolved(type)[0] > 0)) return "stranded";
    return dropped.some((type) => this.unresolved(type)[1] > 0) ? "perhaps stranded" : undefined;
  }

  /** `outcomes` has one for each of the lease's messages. */
  settle(token: string, outcomes: Outcome[], results?: Record<number, string>): void {
    const { now, reach } = this.log;
    const { backoff, maxBackoff } = this.settings.retry;
    const stopped = new Set<string | null>();
    this.#end(token, (message, index) => {
      const key = this.keyOf(message);
      const outcome = outcomes[index]!;
      if (key !== null && stopped.has(key)) {
        if (outcome === "done") reach("a finished message goes back behind a failure");
        return;
      }
      const { id } = message.row;
      if (outcome === "done") {
        this.#endings.set(id, "done");
        if (results) this.results.set(id, results[id]!);
        return void this.owed.delete(id);
      }
      if (outcome !== "unlisted") Object.assign(message, { failed: true, expiries: 0 });
      if (typeof outcome === "object") message.dueFrom = message.dueBy = now + outcome.retryAfter;
      if (outcome === "failed") {
        const wait = Math.min(backoff * 2 ** message.attempts, maxBackoff);
        Object.assign(message, { dueFrom: now + wait * 0.75, dueBy: now + wait });
      }
      if (outcome === "failed" || outcome === "permanent") this.fail(message, outcome === "permanent");
      if (message.state !== "dead" || this.settings.onDead === "hold") stopped.add(key);
    });
  }

  takeOverExpired(): void {
    for (const [token, { expiresAt, isolated }] of this.leases) {
      if (expiresAt > this.log.now) continue;
      this.log.reach("an expired lease is taken over");
      const expired: Owed[] = [];
      this.#end(token, (message) => expired.push(message));
      for (const message of expired) {
        message.expiries++;
        message.bulkExpiry = expired.length > LARGEST_TO_RUN_ALONE;
        if (!isolated) continue;
        this.log.reach("an expiry uses an attempt");
        this.fail(message, false);
      }
    }
  }

  /** Its messages go back, and `judge` may then decide otherwise. Those that were removed or cancelled are gone. */
  #end(token: string, judge: (message: Owed, index: number) => void): void {
    this.leases.get(token)!.messages.forEach((message, index) => {
      const { id } = message.row;
      if (!this.log.rows.has(id) || this.cancelled.has(id)) return void this.owed.delete(id);
      Object.assign(message, { state: "waiting", dueFrom: this.log.now, dueBy: this.log.now });
      judge(message, index);
    });
    this.leases.delete(token);
  }

  fail(message: Owed, permanent: boolean): void {
    message.failed = true;
    if (++message.attempts < this.settings.retry.attempts && !permanent) return;
    message.state = "dead";
    if (!permanent) this.log.reach("a message runs out of attempts");
  }

  seek(position: Position, counts: SeekPreview): void {
    const { log, claimed } = this;
    const idBefore = log.idBefore(position);
    const time = typeof position === "object" && "time" in position ? position.time.getTime() : undefined;
    const isBack = time === undefined
      ? position === "earliest" || (position as { id: number }).id <= claimed
      : time <= log.now && idBefore <= claimed;
    const wanted = () => this.left().filter((row) => log.rows.has(row.id) && !this.whySkipped(row));
    const before = wanted();

    if (this.leases.size > 0) log.reach("a seek voids a lease");
    for (const token of this.leases.keys()) this.#end(token, () => {});
    this.claimed = idBefore;
    this.#floor = isBack ? Math.min(this.#floor, idBefore) : idBefore;
    if (!isBack) this.#soughtPast = Math.max(this.#soughtPast, idBefore);
    this.#remembered.endStretches(idBefore);
    for (const id of this.#endings.keys()) if (id > idBefore) this.#endings.delete(id);
    for (const [id, { state }] of this.owed) if (id > idBefore || (!isBack && state !== "dead")) this.owed.delete(id);
    const next = [...log.rows.values()].find(({ id }) => id > idBefore);
    if (isBack) this.#expectAfter(time === undefined ? next?.createdAt ?? log.now : time - 0.5);

    const after = wanted();
    const replayed = after.filter((row) => !before.includes(row));
    // A cancelled message ends with its lease, which is not the doing of a seek back.
    const abandoned = before.filter((row) => !after.includes(row) && !(isBack && this.cancelled.has(row.id)));
    if (replayed.length > 0) log.reach("a seek replays");
    if (replayed.some(({ id }) => id <= idBefore)) {
      log.reach("a seek replays a message that fell due after its position");
    }
    if (isBack && this.having("waiting").length > 0) log.reach("a seek back keeps an earlier message");
    if (abandoned.length > 0) log.reach("a seek abandons");
    assert.deepEqual(counts, { id: idBefore + 1, replayed: replayed.length, abandoned: abandoned.length });
  }

  /** Returns how many of the dead letters are changed. */
  change(how: "redrive" | "discard", { ids, limit = Infinity }: { ids?: readonly number[]; limit?: number }): number {
    const { now, reach } = this.log;
    let changed = 0;
    for (const message of this.having("dead").filter(({ row }) => ids?.includes(row.id) ?? true)) {
      if (changed === limit) break;
      if (how === "discard") {
        this.owed.delete(message.row.id);
        this.#endings.set(message.row.id, "dead");
        reach("a dead letter is discarded");
      } else if (this.lists(typeOf(message.row))) {
        const anew = { attempts: 0, expiries: 0, dueFrom: now, dueBy: now, started: false, redriven: true };
        Object.assign(message, { state: "waiting", ...anew });
      } else {
        reach("a dead letter of a dropped version stays");
        continue;
      }
      changed++;
    }
    return changed;
  }

  check({ name, lag, committed, retrying, delayed, waitingFor, limitedTenants, ...exact }: Listed): void {
    const { claimed, skipped, paused, declaration: { types, bindings }, log, limits } = this;
    const listed = types === "any" ? [] : types.map((type) => TYPES[type]);
    assert.deepEqual(exact, {
      versions: listed.filter(({ name }) => name === null).map(({ version }) => version),
      types: types === "any" ? types : listed,
      bindings,
      claimed,
      skipped,
      expired: 0,
      paused,
      dead: this.having("dead").length,
      limits: limits.stated,
      ...limits.overridden && { declaredLimits: limits.overridden },
      heldKeys: new Set(this.holders().map(({ row }) => row.key)).size,
    });

    const tenants = [...new Set(this.having("waiting").map(({ row }) => row.tenant))];
    const limited = tenants.filter((tenant) => limits.mayBeReached(tenant).length > 0);
    assertBetween(`limitedTenants of ${name}`, limitedTenants, [0, limited.length]);
    assert.deepEqual(waitingFor, [
      ...limits.mayBeReached(GROUP).filter((reason) => waitingFor.includes(reason)),
      ...limitedTenants > 0 ? ["tenant"] : [],
      ...exact.heldKeys > 0 ? ["heldKey"] : [],
    ]);

    const open = this.having("waiting", "leased");
    const below = (first: Owed | undefined) => first ? first.row.id - 1 : claimed;
    assertBetween(`committed of ${name}`, committed, [
      below(open[0]),
      below(open.find(({ doubtful }) => !doubtful)),
    ]);
    assertBetween(`retrying of ${name}`, retrying, countRange(open.filter(({ failed }) => failed)));
    const isLater = ({ dueAt }: Row) => dueAt > log.now;
    const notDue = open.filter((message) => this.#isNotDue(message));
    assert.equal(delayed, notDue.length + this.unread().filter(isLater).length, `delayed of ${name}`);
    const [least, most] = countRange(open.filter((message) => !notDue.includes(message)));
    const ahead = [...log.rows.values()].filter(({ id }) => id > claimed);
    const later = ahead.filter(isLater).length;
    assertBetween(`lag of ${name}`, lag + later, [least + ahead.length, most + Math.max(0, log.lastId - claimed)]);
  }
}

function countRange(messages: Owed[]): [number, number] {
  return [messages.filter(({ doubtful }) => !doubtful).length, messages.length];
}

export function assertBetween(what: string, value: number, [least, most]: [number, number]): void {
  const expected = least === most ? least : `${least} to ${most}`;
  assert.ok(value >= least && value <= most, `${what} is ${value}, and should be ${expected}`);
}
