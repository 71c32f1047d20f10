import assert from "node:assert/strict";
import { defineMessage, PermanentError } from "pgtopic";
import { jsonLines, openShell, parseLines } from "../support/cli.ts";
import { type Fixture, onServer, V1 } from "../support/fixture.ts";

const Paid = defineMessage({ name: "Paid", version: 2 });

async function withTopic({ schema, client }: Fixture, messages: object[] = []) {
  await client.topics.register("t");
  const shell = openShell(schema);
  const lines = jsonLines(messages.map((message) => ({ version: 1, payload: 0, ...message })));
  if (lines) await shell.ok(["produce", "t"], lines);
  const ids = async (...args: string[]) => parseLines(await shell.ok(args)).map(({ id }) => id);
  return { shell, client, ids };
}

onServer("names and flow control on the command line", (test) => {
  test("consumes and tails by name, and replays what a group skipped", async (fixture) => {
    const { shell, client, ids } = await withTopic(fixture, [{ name: "Placed" }, { ...Paid, tenant: "acme" }, {}]);
    const consume = (group: string, ...args: string[]) => ids("consume", "t", "-g", group, "--drain", ...args);
    assert.deepEqual(await ids("tail", "t", "--no-follow", "--name", "Placed", "--name", ""), [1, 3]);
    assert.deepEqual(await ids("tail", "t", "--no-follow", "--name", "Paid", "--tenant", "acme"), [2]);
    assert.deepEqual(await consume("all"), [1, 2, 3]);
    assert.deepEqual(await consume("audit", "--any"), [1, 2, 3]);
    assert.deepEqual(await consume("late", "--name", "Paid"), [2]);
    assert.deepEqual(await consume("late", "--name", "Paid", "--name", "Placed"), []);
    assert.deepEqual(await shell.json(["group", "replay-skipped", "t", "late"]), { replayed: 1 });
    assert.deepEqual(await consume("late"), [1]);

    await client.producer("t", defineMessage({ name: "New", version: 9 })).produce(0);
    assert.deepEqual(await consume("audit"), [4]);
    assert.match(
      await shell.ok(["group", "list", "t"]),
      /all +1; Paid v2; Placed v1 .*\naudit +any .*\nlate +Paid v2; Pl/,
    );
    assert.match(await shell.ok(["topic", "health", "t"]), /\nPaid v2 +drained/);
    await client.schedules.register("s", { cron: "@yearly", topic: "t", type: Paid, payload: 0 });
    assert.match(await shell.ok(["schedule", "list"]), / Paid v2 /);
  });

  test("erases only when told to, and shows that in the history", async (fixture) => {
    const { shell, client } = await withTopic(fixture, [{ key: "a" }, { key: "a" }, { tenant: "b" }, {}, {}]);
    await client.schedules.register("s", { cron: "@yearly", topic: "t", type: Paid, payload: 0, key: "a" });
    const erase = ["topic", "erase", "t"];
    assert.match(await shell.ok([...erase, "--key", "a", "--dry-run"]), /Would erase 2 messages and 1 schedule\./);
    assert.match((await shell.run([...erase, "--key", "a"])).stderr, /whether to erase 2 messages[^]*--yes/);
    assert.equal((await shell.run([...erase, "--yes"])).code, 2);
    assert.deepEqual(await shell.json([...erase, "--key", "a", "--yes", "--requested-by", "dana"]), { erased: 2 });
    assert.match(await shell.ok([...erase, "--ids", "1,3,4", "--yes"]), /Erased 2 messages\./);
    assert.match(await shell.ok(["topic", "history", "t"]), /dana +erase \(2 messages\)/);
  });

  test("an export keeps priorities and expiries", async (fixture) => {
    const { shell, client } = await withTopic(fixture, [{ priority: "low", expiresIn: "1h" }]);
    await shell.ok(["produce", "t"], await shell.ok(["tail", "t", "--no-follow"]));
    const [original, copy] = await client.topics.read("t");
    assert.deepEqual([copy!.priority, copy!.expiresAt], ["low", original!.expiresAt ?? "a time"]);
    const { stderr } = await shell.run(["produce", "t"], '{"version":1,"payload":1,"expiresAt":"soon"}');
    assert.match(stderr, /"expiresAt" is "soon", which is not a time/);
  });

  test("cancels and replaces, and an export leaves the cancelled out of a copy", async (fixture) => {
    const later = (key: string, options = {}) => ({ key, delay: "1h", ...options });
    const messages = [
      later("a"),
      later("a", { replace: true, maxDelay: "2h" }),
      later("b", Paid),
      later("b"),
      later("c"),
    ];
    const { shell, client } = await withTopic(fixture, messages);
    assert.deepEqual(await shell.json(["topic", "cancel", "t", "--key", "b", "--name", "Paid"]), { cancelled: 1 });
    assert.match(await shell.ok(["topic", "cancel", "t", "--id", "5"]), /Cancelled 1 message\./);
    assert.equal((await shell.run(["topic", "cancel", "t", "--name", "Paid"])).code, 2);

    await client.topics.register("copy");
    const exported = await shell.ok(["tail", "t", "--no-follow"]);
    const { stderr } = await shell.run(["produce", "copy"], `${exported}{"payload":1}`);
    assert.match(stderr, /Stored 2 messages \(and left out 3 cancelled messages\).*\n.*--skip 5/);
    assert.deepEqual((await client.topics.read("copy")).map(({ name, key }) => [name, key]), [[null, "a"], [
      null,
      "b",
    ]]);
  });

  test("waits for a group's message, and cancels one for it", async (fixture) => {
    const { shell, client } = await withTopic(fixture, [{}, { key: "a" }]);
    await client.consumer("t", V1, { group: "g", results: true }).drain(() => ({ pages: 3 }), { max: 1 });
    assert.deepEqual(await shell.json(["group", "wait", "t", "g", "1"]), { state: "done", result: { pages: 3 } });
    assert.deepEqual(await shell.json(["group", "cancel", "t", "g", "--key", "a"]), { cancelled: 1 });
    const { code, stdout } = await shell.run(["group", "wait", "t", "g", "2", "--timeout", "0s"]);
    assert.deepEqual([code, stdout], [1, "cancelled\n"]);
  });

  test("produces a named dead letter again, and names whole messages with --name", async (fixture) => {
    const { shell, client } = await withTopic(fixture, [{ ...Paid, tenant: "acme" }]);
    await client.consumer("t", Paid, { group: "g" }).drain(() => Promise.reject(new PermanentError("Bad")));
    const dead = await shell.ok(["dead", "list", "t", "g", "--json"]);
    await shell.ok(["produce", "t", "--name", "Paid"], `${dead}{"version":1,"payload":0}`);
    const stored = (await client.topics.read("t")).map(({ name, version, tenant }) => `${name} ${version} ${tenant}`);
    assert.deepEqual(stored, ["Paid 2 acme", "Paid 2 acme", "Paid 1 null"]);
    assert.match((await shell.run(["produce", "t", "--name", "Placed"], dead)).stderr, /"Paid", and --name gives/);
  });

  test("sets, shows and clears a group's limits", async (fixture) => {
    const { shell, client } = await withTopic(fixture);
    await client.consumer("t", V1, { group: "g" }).pull();
    const limit = ["group", "limit", "t", "g"];
    const limits = async () => (await client.groups.list("t"))[0].limits;
    await shell.ok([...limit, "--rate", "10/s", "--in-flight", "8", "--tenant-rate", "100/5m"]);
    const set = { rate: { max: 10, per: 1000 }, inFlight: 8, tenant: { rate: { max: 100, per: 300_000 } } };
    assert.deepEqual(await limits(), set);
    assert.match(await shell.ok(["group", "list", "t"]), /10\/1s, 8 in flight; each tenant 100\/5m/);
    for (const bad of [[], ["--rate", "10"], ["--rate", "0/s"], ["--rate", "1/5"], ["--clear", "--in-flight", "1"]]) {
      assert.equal((await shell.run([...limit, ...bad])).code, 2, bad.join(" "));
    }
    assert.deepEqual(await limits(), set);
    await shell.ok([...limit, "--clear"]);
    assert.deepEqual(await limits(), {});
  });
});
