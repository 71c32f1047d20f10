/** Judges a pull: it may give only what is due and free, and may be empty only if nothing is. */
import assert from "node:assert/strict";
import type { Group as Listed, Message, Pulled, StoredMessage } from "pgtopic";
import { assertBetween, type Group, type Owed } from "./group.ts";
import { GROUP } from "./limits.ts";
import type { Row } from "./log.ts";

/** What the public API shows of a pull. */
export interface Seen {
  max: number;
  pulled: Pulled<Message<unknown>>;
  listed: Listed;
  deadIds: number[];
}

/** Two with names, and the messages that have none. */
export const TENANTS = 3;
const SUSPECT_EXPIRIES = 2;
const SUSPECTS_TOGETHER = 32;
/** A pull that refused this many payloads may have used up its 64 claims, if half of them only set messages aside. */
const LONG_RUN = 32;

export function judgePull(group: Group, seen: Seen): void {
  const { log } = group;
  const { messages } = seen.pulled;
  if (group.paused) {
    assert.deepEqual(messages, [], "a paused group must receive nothing");
    if (group.unread().length > 0) log.reach("a paused group withholds messages");
    return;
  }
  group.takeOverExpired();
  const passed = group.moveCursor(seen.listed.claimed);
  const stale = group.having("waiting").filter(({ row, dueFrom }) => group.isStale(row) && dueFrom <= log.now);
  const due = group.having("waiting").filter(({ dueFrom }) => dueFrom <= log.now);
  const inLine = tenantsInLine(group, due);
  const mayWaste = due.some((message) => mayWasteRoom(group, message));

  const ids = messages.map(({ id }) => id);
  assert.ok(ids.length <= seen.max, "a pull must keep to its max");
  const isAscending = ids.every((id, index) => index === 0 || id > ids[index - 1]!);
  assert.ok(
    isAscending || log.hasDelays || group.hasSoughtDelays,
    "without delays, a pull's messages must be in id order",
  );
  const refusedIds = seen.deadIds.filter((id) => group.owed.get(id)?.state !== "dead");
  const taken = [...ids, ...refusedIds].map((id) => {
    const message = group.owed.get(id);
    assert.ok(!log.rows.get(id)?.cancelled, `message ${id} was taken, and is cancelled`);
    assert.ok(message, `message ${id} was taken, and the group is not owed it`);
    return message;
  });
  taken.slice(0, ids.length).forEach((message, index, leased) => {
    const early = leased.slice(0, index).find((other) =>
      rivals(group, message).includes(other) && group.precedes(message, other)
    );
    assert.ok(!early, `message ${early?.row.id} comes ahead of message ${message.row.id} of its key in the lease`);
  });
  const dropped = new Set(taken.flatMap((message) => assertFree(group, message, taken, stale)));

  for (const message of taken.slice(ids.length)) {
    assert.ok(!fitsSchema(group, message.row), `message ${message.row.id} is dead for no reason`);
    log.reach("a payload that fails the schema is dead");
    group.fail(message, true);
  }
  if (ids.length > 0) lease(group, seen.pulled, taken.slice(0, ids.length));
  group.limits.charge(taken.map(({ row }) => row));
  if (mayWaste) group.limits.chargeUnseen(due.map(({ row }) => row));
  judgeTurns(group, mayWaste ? [] : inLine, taken);
  if (ids.length === 0 && refusedIds.length < LONG_RUN) {
    assertNothingFree(group, seen.listed).forEach((message) => dropped.add(message));
  }

  dropStale(group, stale, dropped, seen.listed.skipped - group.skipped - passed);
  group.skipped = seen.listed.skipped;
}

/**
 * Whether a claim may spend room and rate on messages that it does not deliver. It leases and releases those that share
 * a key with an invalid one, and gives tenants their turns before it finds a message superseded.
 */
function mayWasteRoom(group: Group, { row }: Owed): boolean {
  if (group.settings.onDead === "hold" && !fitsSchema(group, row)) return true;
  return group.limits.tookTurns && group.isStale(row);
}

/** The tenants that are under their limits, and have a message that nothing else holds back. */
function tenantsInLine(group: Group, due: Owed[]): (string | null)[] {
  if (!group.limits.stated.tenant) return [];
  const free = due.filter((message) =>
    message.dueBy <= group.log.now && !group.isHeld(message.row) &&
    group.limits.mayBeReached(message.row.tenant).length === 0 &&
    rivals(group, message).every((other) => other.state === "waiting" && group.precedes(message, other))
  );
  return [...new Set(free.map(({ row }) => row.tenant))];
}

/** No other tenant may be served twice while one waits in line. */
function judgeTurns({ passedOver, log }: Group, inLine: (string | null)[], taken: Owed[]): void {
  const left = inLine.filter((tenant) => !taken.some(({ row }) => row.tenant === tenant));
  for (const tenant of passedOver.keys()) if (!left.includes(tenant)) passedOver.delete(tenant);
  for (const tenant of taken.length > 0 ? left : []) {
    const pulls = (passedOver.get(tenant) ?? 0) + 1;
    assert.ok(pulls < TENANTS, `out of turn: ${pulls} pulls in a row have served others while tenant ${tenant} waits`);
    passedOver.set(tenant, pulls);
    log.reach("a tenant waits for its turn");
  }
}

/** The other messages that are in this one's key's order. A delayed one joins when it falls due. */
function rivals(group: Group, message: Owed): Owed[] {
  const key = group.keyOf(message);
  return key === null
    ? []
    : group.having("waiting", "leased").filter((other) =>
      other !== message && group.keyOf(other) === key && (other.started || other.dueFrom <= group.log.now)
    );
}

/** Returns the stale messages that have to have been dropped for this one to be taken. */
function assertFree(group: Group, message: Owed, taken: Owed[], stale: Owed[]): Owed[] {
  const { log } = group;
  const { id } = message.row;
  assert.equal(message.state, "waiting", `message ${id} was taken while it is ${message.state}`);
  assert.ok(message.dueFrom <= log.now, `message ${id} was taken ${message.dueFrom - log.now} ms early`);
  assert.ok(!group.isStale(message.row), `message ${id} was taken, and is superseded or cancelled`);
  assert.ok(!group.isHeld(message.row), `message ${id} was taken while a dead letter holds its key`);

  const others = rivals(group, message);
  const holder = others.find(({ state }) => state === "leased");
  assert.ok(!holder, `message ${id} was taken while message ${holder?.row.id} of its key is in a lease`);
  if (!message.started && others.some((other) => other.started && group.precedes(message, other))) {
    log.reach("a message joins its key ahead of others");
  }
  if (others.some((other) => other.row.id < id && group.precedes(message, other))) {
    log.reach("a message goes ahead of a delayed one of its key");
  }
  const overtaken = others.filter((other) => group.precedes(other, message) && !taken.includes(other));
  const wronged = overtaken.find((other) => !stale.includes(other));
  assert.ok(!wronged, `message ${id} has overtaken message ${wronged?.row.id} of its key`);
  return overtaken;
}

/** After an empty pull. Returns the stale messages that it has to have dropped. */
function assertNothingFree(group: Group, { waitingFor }: Listed): Owed[] {
  const { log, limits } = group;
  // `Group.check` judges whether that reason is true.
  const limit = limits.mayBeReached(GROUP).find((reason) => waitingFor.includes(reason));
  if (limit) {
    log.reach(limit === "rate" ? "a group waits for its rate" : "a group waits for room in flight");
    return [];
  }
  assert.ok(group.claimed >= log.lastId, `the pull is empty, and has not reached message ${log.lastId}`);
  group.caughtUp();
  return group.having("waiting").filter((message) => {
    if (message.dueBy > log.now) return false;
    if (group.isHeld(message.row)) return log.reach("a message waits for a held key");
    const others = rivals(group, message);
    if (others.some(({ state }) => state === "leased")) return log.reach("a message waits for a lease on its key");
    if (others.some((other) => group.precedes(other, message) !== false && other.dueBy > log.now)) {
      return log.reach("a message waits for a retry of its key");
    }
    // The pull may have dropped stale messages from the front of the key's order.
    const queue = [...others.filter((other) => group.precedes(other, message) !== false), message];
    const mayBeFirst = queue.filter((one) =>
      queue.every((other) => !group.precedes(other, one) || group.isStale(other.row))
    )
      .map(({ row }) => row);
    const first = mayBeFirst.find(({ tenant }) => limits.mayBeReached(tenant).length > 0);
    if (first && waitingFor.includes("tenant")) {
      const [tenantLimit] = limits.mayBeReached(first.tenant);
      if (first.tenant !== message.row.tenant) log.reach("a message waits for its key behind another tenant");
      return log.reach(tenantLimit === "rate" ? "a tenant waits for its rate" : "a tenant waits for room in flight");
    }
    assert.ok(group.isStale(message.row), `the pull is empty, and message ${message.row.id} is due and free`);
    return true;
  });
}

/** `count` says how many stale messages the pull dropped, and `known` names some of them. */
function dropStale(group: Group, stale: Owed[], known: Set<Owed>, count: number): void {
  const least = [...known].filter(({ doubtful }) => !doubtful).length;
  assertBetween("the rise of skipped, apart from the rows passed,", count, [least, stale.length]);
  if (count > 0) group.log.reach("a waiting message is superseded");
  for (const message of stale) {
    if (known.has(message) || count === stale.length) group.owed.delete(message.row.id);
    else if (count > least) message.doubtful = true;
  }
}

function lease(group: Group, pulled: Seen["pulled"], messages: Owed[]): void {
  const { now, reach } = group.log;
  const expiresAt = now + group.settings.lease;
  assert.equal(pulled.expiresAt?.getTime(), expiresAt, "a lease must last its duration");
  const suspects = messages.filter(({ expiries }) => expiries >= SUSPECT_EXPIRIES);
  const most = suspects.every(({ bulkExpiry }) => bulkExpiry) ? SUSPECTS_TOGETHER : 1;
  assert.ok(suspects.length === 0 || messages.length <= most, `after two expiries in a row, at most ${most} may run`);
  const isolated = suspects.length === 1 && messages.length === 1;
  if (isolated) reach("a suspect runs alone");
  if (group.leases.size > 0) reach("a group has several leases");

  messages.forEach((message, index) => {
    const { row, attempts } = message;
    assert.deepEqual(pulled.messages[index], { ...asStored(row), attempt: attempts + 1 });
    assert.ok(fitsSchema(group, row), `message ${row.id} was delivered, and fails the schema`);
    if (attempts > 0) reach("a retry is delivered");
    if (message.redriven) reach("a redriven message is delivered");
    if (message.replayed) reach("a skipped row is replayed");
    if (row.name !== null) reach("a named message is delivered");
    if (row.dueAt > row.createdAt) reach("a delayed message is delivered");
    if (row.payload === null) reach("a tombstone is delivered");
    Object.assign(message, { state: "leased", started: true });
  });
  group.leases.set(pulled.lease!, { messages, expiresAt, isolated });
}

/** The consumers' schema takes positive numbers. `AnyMessage` has none. */
function fitsSchema({ log, settings, declaration }: Group, { payload }: Row): boolean {
  if (declaration.types === "any") return true;
  return payload === null ? log.compacted && settings.tombstones : payload > 0;
}

export function asStored({ dueAt: _dueAt, cancelled: _cancelled, createdAt, ...row }: Row): StoredMessage {
  return { ...row, headers: {}, createdAt: new Date(createdAt) };
}
