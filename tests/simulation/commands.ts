/** Each command calls the public API, and has the model judge what came of it. One that has nothing to act on is left out. */
import assert from "node:assert/strict";
import type { CancelOptions } from "pgtopic";
import { checkLog, deal, openLease, pull, settle, toSettlement } from "./calls.ts";
import { append } from "./append.ts";
import { erase } from "./erase.ts";
import { cancelForGroup, checkOutcomes } from "./jobs.ts";
import { assertBetween } from "./model/group.ts";
import { ALL_TYPES, typeOf, TYPES } from "./model/types.ts";
import type { CommandOf, Kind } from "./scenario.ts";
import { HOW, send } from "./send.ts";
import type { World } from "./world.ts";

const FLOOD = 70;

export const COMMANDS: { [K in Kind]: (world: World, command: CommandOf<K>) => Promise<void> } = {
  async produce(world, { messages, type: anyType, how, flood }) {
    const { log, groups } = world;
    const type = world.type(anyType);
    // A group that takes tenants in turn needs a pull for each message of a key.
    const isCheap = world.scenario.topic.partitionSize >= 20 && ![...groups.values()].some((g) => g.limits.tookTurns);
    const batch = Array.from({ length: flood && isCheap ? FLOOD : messages.length }, (_, index) => {
      const { payload, due: anyDue, key, rank, replace, maxDelay, ...options } = messages[index % messages.length]!;
      const due = log.compacted ? undefined : anyDue;
      return {
        payload: { good: ++world.serial, bad: -world.serial, null: null }[payload],
        key: key ?? (log.compacted ? "k" : undefined),
        rank: rank || undefined,
        ...options,
        delay: due?.delay,
        deliverAt: due?.at === undefined ? undefined : new Date(log.now + due.at),
        ...replace && key && due ? { replace, maxDelay } : {},
      };
    });
    const results = await world.call(
      `${type}.produceBatch${HOW[how]}`,
      [batch],
      () => send(world, how, (options) => world.producer(type).produceBatch(batch, options)),
      (all) => all.map((one) => one.duplicate ? one : one.id),
    );
    const sent = batch.map(({ key = null, routingKey = null, tenant = null, rank = 0, delay, deliverAt, ...rest }) => {
      const dueAt = deliverAt?.getTime() ?? log.now + (delay ?? 0);
      return { ...rest, ...TYPES[type], key, routingKey, tenant, rank, dueAt };
    });
    log.produced(sent, results, how !== "rollback");
    for (const group of groups.values()) group.dropCancelled();
  },

  async cancel(world, { by, which, how }) {
    const { log } = world;
    const row = choose([...log.rows.values()].filter(({ dueAt, createdAt }) => dueAt > createdAt).slice(-3), which);
    if (!row) return;
    const { id, key, name } = row;
    const target = by === "id" || key === null ? { id } : by === "key" ? { key } : { key, name };
    const cancel = (options: CancelOptions) => world.client.topics.cancel(world.topic, target, options);
    const call = world.call(
      `topics.cancel${HOW[how]}`,
      [target],
      () => send(world, log.compacted ? "call" : how, cancel),
    );
    if (log.compacted) return await assert.rejects(call, { code: "INVALID_ARGUMENT" });
    assert.equal(await call, log.pending(target).length, "a cancel must count the messages that are not due, once");
    if (how !== "rollback") log.cancel(target);
    for (const group of world.groups.values()) group.dropCancelled();
  },

  append,

  erase,
  cancelForGroup,
  waitFor: checkOutcomes,

  async pull(world, { group, max }) {
    await pull(world, group, max);
  },

  async handle(world, { group, max, outcomes }) {
    const held = await pull(world, group, max);
    if (held) await settle(world, held, outcomes);
  },

  async crash(world, { group, max, times }) {
    for (let left = times; left > 0 && await pull(world, group, max); left--) {
      await COMMANDS.jump(world, { ms: world.scenario.groups[group].settings.lease });
    }
  },

  async settle(world, { lease, outcomes, stranger }) {
    const held = choose(world.held.filter((each) => world.isOpen(each)), lease);
    if (!held) return;
    if (!stranger) return await settle(world, held, outcomes);
    const done = [...held.ids, Math.max(...held.ids) + 1];
    const call = world.call(
      `${held.group}.settle`,
      [held.label, { done }],
      () => held.consumer.settle(held.token, { done }),
    );
    await assert.rejects(call, { code: "INVALID_ARGUMENT" });
    world.reach("a settle names a stranger");
  },

  async extend(world, { lease }) {
    const held = choose(world.held.filter((each) => world.isOpen(each)), lease);
    if (!held) return;
    const { expiresAt } = await world.call(
      `${held.group}.extend`,
      [held.label],
      () => held.consumer.extend(held.token),
    );
    const open = openLease(world, held);
    open.expiresAt = world.log.now + world.groups.get(held.group)!.settings.lease;
    assert.equal(expiresAt.getTime(), open.expiresAt, "an extended lease must have its full duration");
  },

  async stale(world, { lease, call, outcomes, foreign }) {
    const held = choose(world.held.filter((each) => foreign === world.isOpen(each)), lease);
    const caller = foreign ? world.held.find(({ group }) => group !== held?.group) : held;
    if (!held || !caller) return;
    const args = call === "settle" ? [toSettlement(held.ids, deal(outcomes, held))] : [];
    const work = (): Promise<unknown> => caller.consumer[call](held.token, ...args);
    await assert.rejects(world.call(`${caller.group}.${call}`, [held.label, ...args], work), { code: "LEASE_LOST" });
    world.reach("a stale lease is refused");
    if (world.groups.get(caller.group)?.leases.size) {
      world.reach("a stale lease is refused while its group has another");
    }
  },

  /** The harness runs upkeep whenever its clock moves. */
  async jump(world, { ms }) {
    await world.call("clock.advance", [ms], () => world.harness.clock.advance(ms));
    world.log.now += ms;
    await checkLog(world);
  },

  async upkeep(world) {
    const { ran, more } = await world.call("upkeep.runOnce", [], () => world.client.upkeep.runOnce(), () => undefined);
    assert.deepEqual({ failed: ran.filter(({ error }) => error !== null), more }, { failed: [], more: false });
    await checkLog(world);
  },

  async alter(world, { to }) {
    await world.call("topics.alter", [to], () => world.client.topics.alter(world.topic, to), () => undefined);
    world.retention = to;
  },

  async seek(world, { group, position }) {
    if (!world.groups.has(group)) return;
    const to = world.position(position);
    const counts = await world.call("groups.seek", [group, to], () => world.client.groups.seek(world.topic, group, to));
    world.groups.get(group)!.seek(to, counts);
  },

  async pause(world, { group }) {
    if (!world.groups.has(group)) return;
    await world.call("groups.pause", [group], () => world.client.groups.pause(world.topic, group));
    world.groups.get(group)!.paused = true;
  },

  async resume(world) {
    for (const [name, group] of world.groups) {
      if (group.paused) await world.call("groups.resume", [name], () => world.client.groups.resume(world.topic, name));
      group.paused = false;
    }
  },

  async limit(world, { group, limits }) {
    if (!world.groups.has(group)) return;
    await world.call("groups.limit", [group, limits], () => world.client.groups.limit(world.topic, group, limits));
    world.groups.get(group)!.limits.set(limits);
  },

  async deadLetters(world, { how, only, which }) {
    const dead = [...world.groups].flatMap(([name, group]) =>
      group.having("dead").map((one) => ({ name, group, one }))
    );
    if (dead.length === 0) return;
    const { name, group, one } = choose(dead, which)!;
    const filter = { all: { all: true }, id: { ids: [one.row.id, one.row.id + 1] }, limit: { limit: 1 } }[only];
    const work = () => world.client.deadLetters[how](world.topic, name, filter);
    assert.equal(await world.call(`deadLetters.${how}`, [name, filter], work), group.change(how, filter));
  },

  async redeclare(world, { group, max, declaration }) {
    await pull(world, group, max, declaration);
  },

  /** If the group lists nothing that it skipped, it is deployed with every type and tries again. */
  async replaySkipped(world, { group: name }) {
    const group = world.groups.get(name);
    if (!group) return;
    const replay = async () => {
      if (group.isReplayUnclear) return Infinity;
      const call = () => world.client.groups.replaySkipped(world.topic, name);
      const count = await world.call("groups.replaySkipped", [name], call);
      assert.equal(count, group.replaySkipped(), "a replay must count the skipped rows that it lists");
      return count;
    };
    if (await replay() > 0 || group.skipped === 0) return;
    await pull(world, name, 1, { ...group.declaration, types: ALL_TYPES });
    await replay();
  },

  async deleteGroup(world, { group }) {
    if (!world.groups.delete(group)) return;
    await world.call("groups.delete", [group], () => world.client.groups.delete(world.topic, group));
  },

  async rename(world) {
    const [from, to] = [world.topic, `${world.topic}+`];
    await world.call("topics.rename", [from, to], () => world.client.topics.rename(from, to), () => undefined);
    world.topic = to;
    assert.equal(await world.client.topics.get(from), undefined, "the old name must be free");
  },

  async health(world) {
    const { log } = world;
    const { versions } = await world.call("topics.health", [], () => world.client.topics.health(world.topic), () => {});
    for (const type of ALL_TYPES) {
      const { rows = 0, heads = 0, groups = [] } = versions.find((each) => typeOf(each) === type) ?? {};
      const stored = [...log.rows.values()].filter((row) => typeOf(row) === type);
      assert.deepEqual({ rows, heads }, { rows: stored.length, heads: stored.filter((row) => log.isHead(row)).length });
      for (const [name, group] of world.groups) {
        const { unread = 0, unresolved = 0 } = groups.find((each) => each.name === name) ?? {};
        assert.equal(unread, group.unread().filter((row) => typeOf(row) === type).length, `unread of ${name}`);
        assertBetween(`unresolved of ${name}`, unresolved, group.unresolved(type));
      }
    }
  },
};

function choose<Item>(items: Item[], which: number): Item | undefined {
  return items.at(-1 - which % items.length);
}
