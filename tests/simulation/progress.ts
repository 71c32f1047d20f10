/** Once the faults stop, a group's healthy messages arrive within a bound, even if retries could fill every pull. */
import assert from "node:assert/strict";
import { pull, settle } from "./calls.ts";
import { COMMANDS } from "./commands.ts";
import type { Group } from "./model/group.ts";
import type { Row } from "./model/log.ts";
import { TENANTS } from "./model/pull.ts";
import type { CommandOf, GroupName } from "./scenario.ts";
import type { World } from "./world.ts";

const FAILING = "failing-";
/** Pulls are sized so that about this many would take all that the group is owed. */
const FULL_PULLS = 3;
/** For pulls that are not full, as when a key's queue runs out. */
const SPARE_PULLS = 4;

const fails = ({ key }: Row): boolean => key?.startsWith(FAILING) ?? false;

/** Every lease, backoff and delay must be over, and the group neither paused nor limited. The failing messages stay owed. */
export async function checkProgress(world: World, name: GroupName): Promise<void> {
  const group = world.groups.get(name)!;
  const max = Math.max(1, Math.ceil(group.left().length / FULL_PULLS));
  const failingKeys = Array.from({ length: max }, (_, index) => `${FAILING}${name}${index}`);
  await produce(world, group, [...failingKeys, "alone", "shared", "shared"]);

  const bound = mostPulls(group, max);
  // Only an empty pull tells the model which stale messages have been dropped.
  const isHealthy = (row: Row) => !fails(row) && !group.isHeld(row) && !group.isStale(row);
  for (let pulls = 0, healthy; (healthy = group.left().filter(isHealthy)).length > 0; pulls++) {
    const ids = healthy.map(({ id }) => id);
    assert.ok(pulls < bound, `too little progress: after ${bound} pulls, group ${name} still waits for ${ids}`);
    const held = await pull(world, name, max);
    if (!held) continue;
    await settle(world, held, held.ids.map((id) => fails(world.log.rows.get(id)!) ? { retryAfter: 0 } : "done"));
  }
}

/**
 * Retries take at most half of the places. Each other message needs up to two: one to be set aside while its key is
 * held, and one to be delivered. A message whose lease expired may need a pull to itself, and then retries get one too.
 * While tenants take turns, a key has one message in a pull, and a tenant shares its turns with its retries.
 */
function mostPulls(group: Group, max: number): number {
  const alone = group.having("waiting", "leased").filter(({ state, expiries }) => state === "leased" || expiries > 0);
  const pullsForEach = group.limits.tookTurns ? 2 * TENANTS : 2 * 2 / max;
  return Math.ceil(pullsForEach * group.left().length) + 2 * alone.length + SPARE_PULLS;
}

/** One message for each key, of a kind that the group receives. */
function produce(world: World, group: Group, keys: string[]): Promise<void> {
  const messages = keys.map((key) => ({ key, routingKey: "x.y", payload: "good", rank: 0 }));
  const { types } = group.declaration;
  const command = { messages, type: types === "any" ? "v2" : types.at(-1), how: "call", flood: false };
  return COMMANDS.produce(world, command as CommandOf<"produce">);
}
