/** The calls that several commands make, each judged by the model. */
import assert from "node:assert/strict";
import { type Group as Listed, type Message, PgTopicError, type Pulled, type Settlement } from "pgtopic";
import { type Declaration, Group, type Outcome } from "./model/group.ts";
import { asStored, judgePull } from "./model/pull.ts";
import { judgeRetention } from "./model/retention.ts";
import type { GroupName } from "./scenario.ts";
import type { Held, World } from "./world.ts";

/** One claim takes over this many expired leases. With more, which of them are left would be open. */
const MAX_LEASES = 8;

/** Gives the lease, if the pull had messages. */
export async function pull(
  world: World,
  name: GroupName,
  max: number,
  wanted?: Declaration,
): Promise<Held | undefined> {
  const { settings, limits, start: place, declaration: first } = world.scenario.groups[name];
  let group = world.groups.get(name);
  if (group && [...group.leases.values()].length >= MAX_LEASES && !hasExpired(group)) return undefined;
  const declaration = world.declaration(wanted ?? group?.declaration ?? first);
  if (group?.isUnclearUnder(declaration)) return undefined;
  const start = world.position(place);
  const consumer = world.consumer(name, declaration, start);
  const label = `lease ${world.held.length + 1}`;

  const states = world.started.has(consumer) ? undefined : limits;
  const conflict = group?.conflictWith(declaration);
  const pulled = await world.call(
    `${name}.pull`,
    [{ max, ...group ? wanted && declaration : { ...declaration, ...settings, start }, limits: states }],
    () => consumer.pull({ max }) as Promise<Pulled<Message>>,
    ({ lease, messages }) =>
      lease && { [label]: messages.map(({ id, attempt }) => attempt > 1 ? { id, attempt } : id) },
  ).catch((error) => {
    if (!conflict || !(error instanceof PgTopicError) || error.code !== "GROUP_CONFLICT") throw error;
    assert.equal(error.retryable, conflict === "lease", "only an open lease's conflict is retryable");
    world.reach(error.retryable ? "a lease blocks a declaration" : "a version with messages left cannot be dropped");
  });
  if (!pulled) return undefined;
  assert.ok(conflict !== "lease" && conflict !== "stranded", `the declaration had to be refused: ${conflict}`);

  if (!group) world.groups.set(name, group = new Group(world.log, settings, declaration, world.log.idBefore(start)));
  if (JSON.stringify(declaration) !== JSON.stringify(group.declaration)) world.reach("a declaration changes");
  group.declare(declaration);
  world.started.add(consumer);
  if (states) group.limits.declare(states);
  const listed = await world.client.groups.list(world.topic);
  const own = listed.find((each) => each.name === name)!;
  const deadIds = own.dead === group.having("dead").length ? [] : (await deadLetters(world, name)).map(({ id }) => id);
  judgePull(group, { max, pulled, listed: own, deadIds });
  await checkGroups(world, listed);

  if (pulled.lease === null) return undefined;
  world.held.push({ token: pulled.lease, label, group: name, ids: pulled.messages.map(({ id }) => id), consumer });
  return world.held.at(-1);
}

function hasExpired({ leases, log }: Group): boolean {
  return [...leases.values()].some(({ expiresAt }) => expiresAt <= log.now);
}

export function openLease(world: World, { group, token }: Held) {
  const lease = world.groups.get(group)!.leases.get(token)!;
  if (lease.expiresAt <= world.log.now) world.reach("an expired lease is still settled or extended");
  return lease;
}

export async function settle(world: World, held: Held, outcomes: Outcome[]): Promise<void> {
  const dealt = deal(outcomes, held);
  const group = world.groups.get(held.group)!;
  const results = group.settings.results
    ? Object.fromEntries(held.ids.map((id) => [id, `${held.label}: ${id}`]))
    : undefined;
  const settlement = { ...toSettlement(held.ids, dealt), results };
  await world.call(
    `${held.group}.settle`,
    [held.label, settlement],
    () => held.consumer.settle(held.token, settlement),
  );
  openLease(world, held);
  group.settle(held.token, dealt, results);
}

export function deal(outcomes: Outcome[], { ids }: Held): Outcome[] {
  return ids.map((_, index) => outcomes[index % outcomes.length]!);
}

export function toSettlement(ids: number[], outcomes: Outcome[]): Settlement {
  const failed = outcomes.flatMap((outcome, index) => {
    if (outcome === "done" || outcome === "unlisted") return [];
    return [{
      id: ids[index]!,
      error: "no",
      ...outcome === "permanent" && { permanent: true },
      ...typeof outcome === "object" && outcome,
    }];
  });
  return { done: ids.filter((_, index) => outcomes[index] === "done"), failed };
}

function deadLetters(world: World, group: GroupName) {
  return world.client.deadLetters.list(world.topic, group, { limit: 10_000 });
}

export async function checkGroups(world: World, listed?: Listed[]): Promise<void> {
  listed ??= await world.client.groups.list(world.topic);
  assert.deepEqual(listed.map(({ name }) => name), [...world.groups.keys()].sort());
  for (const each of listed) world.groups.get(each.name as GroupName)!.check(each);
}

export async function checkDeadLetters(world: World): Promise<void> {
  for (const [name, group] of world.groups) {
    assert.deepEqual(
      (await deadLetters(world, name)).map(({ error: _error, stack: _stack, failedAt: _failedAt, ...message }) =>
        message
      ),
      group.having("dead").map(({ row, attempts }) => ({ ...asStored(row), attempt: attempts })),
    );
  }
}

export async function checkLog(world: World): Promise<void> {
  const left = await world.client.topics.read(world.topic, { limit: 10_000 });
  const removed = [...world.log.rows.keys()].filter((id) => !left.some((message) => message.id === id));
  if (removed.length > 0) world.trace[world.trace.length - 1] += ` → removes ${removed.join(", ")}`;
  judgeRetention(world.log, [...world.groups.values()], world.retention, left);
}
