import assert from "node:assert/strict";
import * as v from "valibot";
import { defineMessage, PermanentError } from "pgtopic";
import { rejectsWith } from "../support/fixture.ts";
import { onEachHarness } from "../support/harnesses.ts";

const Dollars = defineMessage({ version: 1, schema: v.object({ dollars: v.number() }) });
const Cents = defineMessage({ version: 2, schema: v.object({ cents: v.number() }) });

onEachHarness("versions", (test) => {
  test("a group receives only its own, and each row is decoded by its own type", async (open) => {
    const { client } = await open();
    await client.topics.register("t");
    await client.producer("t", Dollars).produce({ dollars: 1 });
    await client.producer("t", Cents).produce({ cents: 250 });
    await client.producer("t", Dollars).produce({ dollars: 3 });

    const only = await client.consumer("t", Cents, { group: "new" }).pull();
    assert.deepEqual(only.messages.map(({ id, version }) => [id, version]), [[2, 2]]);
    const cents: number[] = [];
    await client.consumer("t", [Cents, Dollars], { group: "both" }).drain((message) => {
      cents.push(message.version === 1 ? message.payload.dollars * 100 : message.payload.cents);
    });
    assert.deepEqual(cents, [100, 250, 300]);
    assert.deepEqual((await client.groups.list("t")).map((g) => [g.versions, g.skipped]), [[[1, 2], 0], [[2], 2]]);
  });

  test("health counts for each group by its own leases and bindings", async (open) => {
    const { client } = await open();
    await client.topics.register("t");
    await client.consumer("t", Dollars, { group: "a", bindings: ["other"] }).pull();
    await client.consumer("t", Dollars, { group: "b" }).pull();
    await client.producer("t", Dollars).produce({ dollars: 1 });
    await client.consumer("t", Dollars, { group: "c" }).pull();
    const [{ status, groups }] = (await client.topics.health("t")).versions;
    assert.deepEqual(groups.map(({ unread, unresolved }) => [unread, unresolved]), [[0, 0], [1, 0], [0, 1]]);
    assert.equal(status, "live");
  });

  test("one cannot be dropped while the group has unread, leased or retrying rows of it", async (open) => {
    const { client, clock } = await open();
    await client.topics.register("t");
    const both = client.consumer("t", [Dollars, Cents], { group: "g" });
    const next = client.consumer("t", Cents, { group: "g" });
    const health = async () => (await client.topics.health("t")).versions[0];
    await both.pull();
    await client.producer("t", Dollars).produce({ dollars: 1 });
    await rejectsWith(
      next.consume(() => {}),
      "GROUP_CONFLICT",
      /cannot drop version 1: it has 1 unread.*Keep version 1/,
    );
    assert.deepEqual((await health()).groups, [{ name: "g", unread: 1, unresolved: 0 }]);

    await both.pull();
    await clock.advance("30s");
    await rejectsWith(next.pull(), "GROUP_CONFLICT", /0 unread and 1 unresolved/);
    await both.drain(() => Promise.reject("later"));
    await rejectsWith(next.drain(() => {}), "GROUP_CONFLICT", /1 unresolved/);
    assert.deepEqual([(await health()).status, (await health()).reasons], ["live", [
      'group "g" has 1 unresolved message',
    ]]);

    await clock.advance("1s");
    await both.drain(() => {});
    assert.equal((await health()).status, "drained");
    await next.pull();
    assert.deepEqual((await client.groups.list("t"))[0].versions, [2]);
  });

  test("a dead letter of a dropped version stays until the group takes that version again", async (open) => {
    const { client } = await open();
    await client.topics.register("t");
    await client.producer("t", Dollars).produce({ dollars: 1 });
    const both = client.consumer("t", [Dollars, Cents], { group: "g" });
    await both.drain(() => Promise.reject(new PermanentError("no")));
    await client.consumer("t", Cents, { group: "g" }).pull();
    assert.equal(await client.deadLetters.redrive("t", "g", { all: true }), 0);
    await both.pull();
    assert.equal(await client.deadLetters.redrive("t", "g", { all: true }), 1);
    assert.equal((await both.drain(() => {})).handled, 1);
  });

  test("one is retired when its last row has gone", async (open) => {
    const { client, clock } = await open();
    await client.topics.register("t", { retention: "1h" });
    await client.producer("t", Dollars).produce({ dollars: 1 });
    await client.consumer("t", Dollars, { group: "g" }).drain(() => {});
    await clock.advance("2h");
    const [{ version, rows, status }] = (await client.topics.health("t")).versions;
    assert.deepEqual([version, rows, status], [1, 0, "retired"]);
  });
});
