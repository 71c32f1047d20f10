import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { jsonLines, openShell, parseLines, skipWithoutTerminal } from "../support/cli.ts";
import { type Fixture, onServer, range, until, V1, V2 } from "../support/fixture.ts";

async function withOrders({ schema, client }: Fixture, payloads: unknown[] = [], settings = {}) {
  await client.topics.register("orders", settings);
  await client.producer("orders", V1).produceBatch(payloads.map((payload) => ({ payload })));
  return { shell: openShell(schema), client, stored: () => client.topics.read("orders", { limit: 10_000 }) };
}

const payloadsOf = (messages: { payload: unknown }[]) => messages.map(({ payload }) => payload);

onServer("pgtopic produce", (test) => {
  test("stores mixed versions in order, and takes back what tail prints", async (fixture) => {
    const { shell, client, stored } = await withOrders(fixture);
    const payloads = [[1], "hi", 0, null, "\0", "\ud83d", JSON.parse('{"__proto__":1}'), "a\nb", ...range(2500)];
    const messages = payloads.map((payload, n) => ({ version: n % 1200 === 3 ? 2 : 1, payload, key: `k${n}` }));
    const once = {
      version: 1,
      name: "Once",
      tenant: "acme",
      payload: "once",
      idempotencyKey: "i",
      routingKey: "a.b",
      headers: { h: "1" },
      rank: 2,
    };
    writeFileSync(join(shell.cwd, "my orders.json"), JSON.stringify([...messages, once, once]));

    const tally = await shell.json(["produce", "orders", "my orders.json"]);
    assert.deepEqual(tally, { stored: 2509, duplicates: 1, firstId: 1, lastId: 2509 });
    assert.deepEqual(
      (await stored()).slice(0, -1).map(({ version, payload, key }) => ({ version, payload, key })),
      messages,
    );

    assert.deepEqual((await stored()).slice(-2).map(({ name, tenant }) => [name, tenant]), [[null, null], [
      "Once",
      "acme",
    ]]);

    await client.topics.register("copy");
    await shell.ok(["produce", "copy", "-"], await shell.ok(["tail", "orders", "--no-follow"]));
    const timeless = (all: object[]) => all.map((message) => ({ ...message, createdAt: 0 }));
    assert.deepEqual(timeless(await client.topics.read("copy", { limit: 10_000 })), timeless(await stored()));
  });

  test("stores exactly the lines before one that the topic refuses, and resumes from it", async (fixture) => {
    const { shell, stored } = await withOrders(fixture, [], { compacted: true });
    const messages = range(50).map((payload) => ({ version: 1, payload, key: `k${payload}` }));

    const { code, stderr } = await shell.run(["produce", "orders"], jsonLines(messages).replace(',"key":"k37"', ""));
    assert.equal(code, 1);
    assert.match(stderr, /Line 38: .* has no key\. Stored 37 messages before it\.\n.*--skip 37/);
    assert.deepEqual(payloadsOf(await stored()), range(37));

    await shell.ok(["produce", "orders", "--skip", "37"], jsonLines(messages));
    assert.deepEqual(payloadsOf(await stored()), range(50));
  });

  test("stores a line while its input is still open, and says how far it got when interrupted", async (fixture) => {
    const { shell, stored } = await withOrders(fixture);
    const producer = shell.start("produce", "orders", "--json");
    producer.child.stdin.write(`${jsonLines([{ version: 1, payload: 1 }])}{"version":`);
    await until(async () => (await stored()).length === 1);
    const { code, stderr } = await producer.stop();
    const { error } = JSON.parse(stderr);
    assert.deepEqual([code, error.code, error.stored, error.skip], [130, "INTERRUPTED", 1, 1]);
  });

  if (!skipWithoutTerminal) {
    test("shows progress on a terminal, where tail shows messages without their escapes", async (fixture) => {
      const { shell } = await withOrders(fixture);
      writeFileSync(join(shell.cwd, "in.jsonl"), jsonLines([{ version: 1, payload: "\x9b2J", key: "\x1b[2J" }]));
      assert.match(
        (await shell.onTerminal("produce", "orders", "in.jsonl").ended).stdout,
        /% read.*Stored 1 message /s,
      );
      const { stdout } = await shell.onTerminal("tail", "orders", "--no-follow").ended;
      assert.match(stdout, /^ +1 {2}\S+ {2}v1 {2}key="\\u001b\[2J" {2}"\\u009b2J"\r\n$/);
    });
  }
});

onServer("pgtopic consume", (test) => {
  const drain = ["consume", "orders", "--group", "g", "--drain"];

  test("takes no more than --max, and leaves an application's group as it was declared", async (fixture) => {
    const { shell, client } = await withOrders(fixture, ["of version 1"]);
    await client.consumer("orders", V2, { group: "g", bindings: ["eu.#"] }).drain(() => {});
    const routed = ["eu.a", "us.a", "eu.b", "eu.c"].map((routingKey) => ({ payload: routingKey, routingKey }));
    await client.producer("orders", V2).produceBatch(routed);

    assert.deepEqual(payloadsOf(parseLines(await shell.ok(["consume", "orders", "-g", "g", "--max", "2"]))), [
      "eu.a",
      "eu.b",
    ]);
    assert.deepEqual(payloadsOf(parseLines(await shell.ok(drain))), ["eu.c"]);
  });

  test("does not settle a message that it could not write to a closed pipe", async (fixture) => {
    const { shell, client } = await withOrders(fixture, ["read"]);
    // The marker appears once the reader has taken one line and closed its end.
    const pipeline = shell.sh(
      `{ ${
        shell.line("consume", "orders", "-g", "g", "--json")
      }; echo $? > status; } | { head -n 1; exec <&-; : > closed; }`,
    );
    await until(() => existsSync(join(shell.cwd, "closed")));
    await client.producer("orders", V1).produceBatch([{ payload: "a", key: "k" }, { payload: "b", key: "k" }]);
    const { stdout, stderr } = await pipeline;
    assert.deepEqual(payloadsOf(parseLines(stdout)), ["read"]);
    assert.deepEqual([readFileSync(join(shell.cwd, "status"), "utf8"), stderr], ["0\n", ""]);

    const rest = parseLines(await shell.ok(drain));
    assert.deepEqual(rest.map(({ payload, attempt }) => [payload, attempt]), [["a", 1], ["b", 1]]);
  });

  if (existsSync("/dev/full")) {
    test("fails on a full disk, and settles nothing", async (fixture) => {
      const { shell, client } = await withOrders(fixture, [1, 2]);
      const { code, stderr } = await shell.sh(`${shell.line(...drain)} > /dev/full`);
      assert.equal(code, 1);
      assert.match(stderr, /ENOSPC|No space/);
      assert.equal((await client.groups.list("orders"))[0].lag, 2);
    });
  }

  // Deno's standard output blocks the process, which then cannot see a signal.
  if (!("Deno" in globalThis)) {
    test("stops while its reader has stalled, and gives back what it has not written", async (fixture) => {
      const { shell } = await withOrders(fixture, range(40).map((n) => String(n).repeat(100_000)));
      const consumer = shell.start("consume", "orders", "-g", "g");
      consumer.child.stdout.once("data", () => consumer.child.stdout.pause());
      await consumer.shows(/^\{/);
      consumer.child.kill("SIGINT");
      assert.equal(await consumer.exited, 0);
      consumer.child.stdout.resume();

      const written = (await consumer.ended).stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line));
      const rest = parseLines(await shell.ok(drain));
      assert.ok(rest.length > 0 && rest.every(({ attempt }) => attempt === 1));
      assert.deepEqual([...new Set([...written, ...rest].map(({ id }) => id))].sort((a, b) => a - b), range(40, 1));
    });
  }
});

onServer("pgtopic tail", (test) => {
  test("follows the log, waits for a late commit, and makes no group", async (fixture) => {
    const { shell, client } = await withOrders(fixture, ["first"]);
    const producer = client.producer("orders", V1);
    const tail = shell.start("tail", "orders", "--from", "earliest");
    await client.transaction(async (tx) => {
      await producer.produce("late", { tx });
      await producer.produce("early");
      await tail.shows(/first/);
    });
    await tail.shows(/early.*\n/);
    const { code, stdout } = await tail.stop();
    assert.deepEqual([code, payloadsOf(parseLines(stdout))], [0, ["first", "late", "early"]]);
    assert.deepEqual(await client.groups.list("orders"), []);
  });
});
