/** The command that erases a message, its key or its tenant. */
import assert from "node:assert/strict";
import type { Row } from "./model/log.ts";
import type { CommandOf } from "./scenario.ts";
import type { World } from "./world.ts";

const REACHED = {
  leased: "a leased message is erased",
  waiting: "a waiting message is erased",
  dead: "a dead letter is erased",
} as const;

export async function erase(world: World, { by, which, dryRun }: CommandOf<"erase">): Promise<void> {
  const { log, groups } = world;
  const rows = [...log.rows.values()];
  // A message that a group has yet to finish has more to leave behind.
  const owed = rows.filter(({ id }) => [...groups.values()].some((group) => group.owed.has(id)));
  const among = which % 4 > 0 && owed.length > 0 ? owed : rows;
  const one = among[which % among.length];
  if (!one) return;
  const field = by !== "ids" && one[by] !== null ? by : "id";
  const target = { id: { ids: [one.id] }, key: { key: one.key! }, tenant: { tenant: one.tenant! } }[field];
  const chosen = rows.filter((row) => row[field] === one[field]);

  const call = () => world.client.topics.erase(world.topic, target, { dryRun });
  assert.equal(await world.call("topics.erase", [target, { dryRun }], call), chosen.length);
  if (dryRun) return;
  if (field === "tenant") { for (const { limits } of groups.values()) limits.erase(one.tenant!); }
  chosen.forEach((row) => forget(world, row));
}

function forget({ log, groups }: World, row: Row): void {
  log.remove(row);
  // A lease counts the message until it ends, but no longer for its key or its tenant.
  row.key = row.tenant = null;
  for (const group of groups.values()) {
    const message = group.owed.get(row.id);
    if (message) log.reach(REACHED[message.state]);
    if (message?.state === "leased") message.failed = false;
    else group.owed.delete(row.id);
  }
}
