/** The command that appends to a key on a condition, and then loads every key. */
import assert from "node:assert/strict";
import { defineTopic } from "pgtopic";
import { ALL_TYPES, TYPES } from "./model/types.ts";
import type { CommandOf } from "./scenario.ts";
import { HOW, send } from "./send.ts";
import { define, type World } from "./world.ts";

export async function append(world: World, { key, racers, how }: CommandOf<"append">): Promise<void> {
  const { log } = world;
  if (!log.indexKeys) return;
  const topic = world.client.topic(defineTopic(world.topic, { types: ALL_TYPES.map((type) => define(type)) }));
  const before = log.history(key);
  const lastId = before.at(-1)?.id ?? null;
  const calls = racers.slice(0, how === "call" ? undefined : 1).map(({ expects, count }) => ({
    expect: { last: lastId, first: before[0]?.id ?? log.drawn + 100, none: null }[expects],
    payloads: Array.from({ length: count }, () => ++world.serial),
  }));
  const outcomes = await world.call(
    `v1.append${HOW[how]}`,
    [key, calls],
    () =>
      send(
        world,
        how,
        (options) =>
          Promise.all(calls.map(({ expect, payloads }) =>
            topic.append(key, payloads.map((payload) => ({ type: define("v1"), payload })), { ...options, expect })
              .catch((error) => (assert.equal(error.code, "KEY_CONFLICT", error), { actual: error.details.lastId }))
          )),
      ),
  );

  const winner = calls.findIndex(({ expect }) => expect === lastId);
  const newest = winner < 0 ? lastId : Object(outcomes[winner]).lastId;
  assert.deepEqual(
    outcomes,
    calls.map((_, index) => index === winner ? { lastId: newest } : { actual: newest }),
    "only the first append that expects the key's lastId may win",
  );
  calls.forEach(({ expect, payloads }, index) => {
    if (index !== winner) {
      return log.reach(expect === lastId ? "an append loses to one beside it" : "an append expects an old lastId");
    }
    log.reach("an append wins");
    log.produced(
      payloads.map((payload) => ({
        ...TYPES.v1,
        payload,
        key,
        routingKey: null,
        tenant: null,
        rank: 0,
        dueAt: log.now,
      })),
      payloads.map((_, place) => ({ id: newest - payloads.length + 1 + place, duplicate: false })),
      how !== "rollback",
    );
  });

  const brief = (
    { id, payload, cancelled }: { id: number; payload: unknown; cancelled?: boolean },
  ) => [id, payload, cancelled];
  await Promise.all(["k", "l", "m"].map(async (each) => {
    const [{ messages, lastId }, history] = [await topic.load(each), log.history(each)];
    assert.deepEqual(
      [messages.map(brief), lastId],
      [history.map(brief), history.at(-1)?.id ?? null],
      `the history of ${each}`,
    );
  }));
}
