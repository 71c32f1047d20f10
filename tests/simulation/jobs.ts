/** The command that cancels for one group, and the check of what `waitFor` says of every message. */
import assert from "node:assert/strict";
import type { CommandOf } from "./scenario.ts";
import type { World } from "./world.ts";

export async function cancelForGroup(world: World, { group: name, by, which }: CommandOf<"cancelForGroup">) {
  const group = world.groups.get(name);
  if (!group) return;
  const rows = [...world.log.rows.values()];
  const owed = rows.filter(({ id }) => group.owed.has(id));
  const among = which % 4 > 0 && owed.length > 0 ? owed : rows;
  const one = among.at(-1 - which % among.length);
  if (!one) return;
  const field = by === "key" && one.key !== null ? "key" : "id";
  const chosen = rows.filter((row) => row[field] === one[field]);
  // Nothing shows whether such a message is still owed.
  if (chosen.some((row) => group.owed.has(row.id) && world.log.isSuperseded(row))) return;
  const target = field === "key" ? { key: one.key! } : { id: one.id };
  const count = await world.call(
    "groups.cancel",
    [name, target],
    () => world.client.groups.cancel(world.topic, name, target),
  );
  assert.equal(count, chosen.filter((row) => group.cancel(row)).length, "a cancel must count what is unfinished, once");
}

export async function checkOutcomes(world: World): Promise<void> {
  const rows = [...world.log.rows.values()];
  for (const [name, group] of world.groups) {
    const ask = () =>
      Promise.all(rows.map(({ id }) => world.client.groups.waitFor(world.topic, name, id, { timeout: 0 })));
    const outcomes = await world.call("groups.waitFor", [name], ask, () => undefined);
    outcomes.forEach(({ state, result }, index) => {
      const row = rows[index]!;
      const allowed = group.outcomesOf(row);
      assert.ok(
        allowed.includes(state),
        `waitFor says that message ${row.id} is ${state}, and it is ${allowed.join(" or ")}`,
      );
      assert.equal(result, state === "done" ? group.results.get(row.id) : undefined, `the result of message ${row.id}`);
      if (result !== undefined) world.reach("a result is read");
    });
  }
}
