import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { PermanentError } from "pgtopic";
import { AWKWARD_NAMES, jsonLines, openShell, parseLines, skipWithoutTerminal } from "../support/cli.ts";
import { serverUrl, skipWithoutServer, uniqueSchema } from "../support/databases.ts";
import { onServer, range, until, V1 } from "../support/fixture.ts";

describe("pgtopic migrate and play", { skip: skipWithoutServer }, () => {
  it("says what to run on a database that is not migrated", async () => {
    const shell = openShell(uniqueSchema());
    const { code, stdout, stderr } = await shell.run(["topic", "list", "--json"]);
    assert.deepEqual([code, stdout, JSON.parse(stderr).error.code], [1, "", "NOT_MIGRATED"]);
    assert.match(stderr, /pgtopic migrate/);
    await shell.ok(["migrate"]);
    assert.deepEqual(await shell.json(["topic", "list"]), []);
  });

  it("lists the commands that there are, for one that is not", async () => {
    const { code, stderr } = await openShell().run(["topic", "create", "orders"]);
    assert.equal(code, 2);
    assert.match(stderr, /unknown command 'create'\nIts commands are .*register/);
  });

  it("plays a scenario, on a URL as Prisma writes it", async () => {
    const asPrisma = `${serverUrl}${serverUrl.includes("?") ? "&" : "?"}schema=public&connection_limit=1`;
    assert.match(await openShell().ok(["play", "1", "--database-url", asPrisma]), /1 of 1 passed/);
  });
});

onServer("the command line", (test) => {
  test("takes awkward names for topics and groups", async ({ schema, client }) => {
    const shell = openShell(schema);
    await Promise.all(AWKWARD_NAMES.map(async (name) => {
      await client.topics.register(name);
      await client.producer(name, V1).produce(name);
      const consumed = await shell.ok(["consume", "--drain", `--group=${name}`, "--", name]);
      assert.deepEqual(parseLines(consumed).map(({ payload }) => payload), [name]);
      assert.equal((await client.groups.list(name))[0].name, name);
    }));
    const listing = await shell.ok(["topic", "list"]);
    for (const name of AWKWARD_NAMES) assert.ok(listing.includes(name), name);
  });

  test("registers, alters, renames and inspects a topic", async ({ schema }) => {
    const shell = openShell(schema);
    await shell.ok(["topic", "register", "old", "--retention", "7d", "--compacted", "--drop-unsettled"]);
    const altered = await shell.json(["topic", "alter", "old", "--retention", "none"]);
    assert.deepEqual([altered.retention, altered.compacted, altered.dropUnsettled], [null, true, true]);
    await shell.ok(["produce", "old"], jsonLines([{ version: 3, payload: 1, key: "k" }]));
    await shell.ok(["topic", "rename", "old", "new"]);

    const [gone, history, health] = await Promise.all([
      shell.run(["topic", "get", "old"]),
      shell.ok(["topic", "history", "new"]),
      shell.ok(["topic", "health", "new"]),
    ]);
    assert.equal(gone.code, 1);
    assert.match(gone.stderr, /renamed to "new"/);
    assert.match(history, /pgtopic-cli +create +old +yes +7d .*\n.* alter +old .*\n.* rename +new /);
    assert.match(history, / alter +old .* retention 7d\n/);
    assert.match(health, /^3 +live +1 +1 /m);

    assert.match((await shell.run(["topic", "register", "old"])).stderr, /renamed to "new"\nhint: .* --reuse-name/);
    assert.match(await shell.ok(["topic", "register", "old", "--reuse-name", "--sql"]), /p_reuse_name => true/);
    assert.equal((await shell.json(["topic", "register", "old", "--reuse-name"])).id, 2);
    assert.equal((await shell.json(["topic", "register", "carts", "--index-keys"])).indexKeys, true);
  });

  test("destroys nothing without --yes, and no messages without --force", async ({ schema, client }) => {
    const shell = openShell(schema);
    await client.topics.register("orders");
    await client.producer("orders", V1).produce(1);
    await client.consumer("orders", V1, { group: "g" }).drain(() => Promise.reject(new PermanentError("no")));

    const unasked = await Promise.all([
      shell.run(["topic", "destroy", "orders", "--force"], "y\n"),
      shell.run(["group", "delete", "orders", "g"]),
      shell.run(["dead", "discard", "orders", "g", "--all"]),
    ]);
    for (const { code, stderr } of unasked) assert.deepEqual([code, /Add --yes/.test(stderr)], [2, true]);
    assert.match((await shell.run(["topic", "destroy", "orders", "--yes"])).stderr, /Add --force/);
    assert.equal((await client.groups.list("orders"))[0].dead, 1);

    await shell.ok(["group", "delete", "orders", "g", "--yes"]);
    assert.deepEqual(await client.groups.list("orders"), []);
    await shell.ok(["topic", "destroy", "orders", "--yes", "--force"]);
    assert.deepEqual(await client.topics.list(), []);
  });

  if (!skipWithoutTerminal) {
    test("asks on a terminal before it destroys", async ({ schema, client }) => {
      await client.topics.register("orders");
      for (const [answer, code, left] of [["\n", 1, 1], ["\x03", 1, 1], ["y\n", 0, 0]] as const) {
        const terminal = openShell(schema).onTerminal("topic", "destroy", "orders");
        await terminal.shows(/Really destroy topic "orders".*\[y\/N]/);
        terminal.child.stdin.write(answer);
        assert.equal(await terminal.exited, code);
        assert.equal((await client.topics.list()).length, left);
      }
    });
  }

  test("pauses, moves and resumes a group", async ({ schema, client }) => {
    const shell = openShell(schema);
    await client.topics.register("orders");
    await client.producer("orders", V1).produceBatch(range(3).map((payload) => ({ payload })));
    await client.consumer("orders", V1, { group: "g" }).drain(() => {});

    assert.equal((await shell.json(["group", "pause", "orders", "g"])).paused, true);
    assert.equal((await shell.json(["group", "seek", "orders", "g", "2"])).lag, 2);
    assert.equal((await shell.json(["group", "resume", "orders", "g"])).paused, false);
  });

  test("lists dead letters without their escapes, and redrives and discards them", async ({ schema, client }) => {
    const shell = openShell(schema);
    const hostile = "\x1b]0;title\x07\x9b2J\u202e\r\n";
    await client.topics.register("orders");
    await client.producer("orders", V1).produceBatch(range(3).map((n) => ({ payload: hostile, key: hostile + n })));
    await client.consumer("orders", V1, { group: "g" }).drain(() => Promise.reject(new PermanentError(hostile)));

    const { stdout, stderr } = await shell.run(["dead", "list", "orders", "g", "--limit", "2"]);
    assert.match(stdout, /^([ -~…]+\n){3}$/);
    assert.match(stderr, /--after 2/);
    assert.equal((await shell.json(["dead", "list", "orders", "g"]))[0].error, hostile);

    assert.equal((await shell.run(["dead", "redrive", "orders", "g"])).code, 2);
    assert.deepEqual(await shell.json(["dead", "redrive", "orders", "g", "--ids", "1,3"]), { redriven: 2 });
    assert.deepEqual(await shell.json(["dead", "discard", "orders", "g", "--since", "1h", "-y"]), { discarded: 1 });
  });

  test("shows why messages fail, runs retries, and previews a seek", async ({ schema, client }) => {
    const shell = openShell(schema);
    await client.topics.register("orders");
    await client.producer("orders", V1).produceBatch(range(3).map((payload) => ({ payload })));
    await client.consumer("orders", V1, { group: "g", retry: { backoff: "1h" } })
      .drain(({ id }) => Promise.reject(id === 1 ? new Error("bank is down") : new PermanentError("no card")));

    const [story, counted, retries, summary, preview, listed] = await Promise.all([
      shell.ok(["topic", "inspect", "orders", "--id", "1"]),
      shell.ok(["dead", "discard", "orders", "g", "--exact-error", "no card", "--dry-run"]),
      shell.ok(["retry", "list", "orders", "g"]),
      shell.ok(["dead", "summary", "orders", "g"]),
      shell.ok(["group", "seek", "orders", "g", "latest", "--dry-run"]),
      shell.json(["retry", "list", "orders", "g", "--error", "down"]),
    ]);
    assert.match(story, /^g +retrying .*\n[^]*^g +1 .* retry +bank is down/m);
    assert.match(counted, /Would discard 2 dead letters/);
    assert.match(retries, /^1 .*bank is down/m);
    assert.match(summary, /^ *2 +no card/m);
    assert.match(preview, /would resume from id 4, replay 0 messages and abandon 1\./);
    assert.match(listed[0].stack, /admin\.slow\.test\.ts/);
    assert.deepEqual(await shell.json(["retry", "run", "orders", "g", "--all"]), { due: 1 });
    await shell.ok(["produce", "orders"], JSON.stringify(listed));
    assert.equal((await client.topics.read("orders")).length, 4);
  });

  test("operates schedules, which upkeep fires", async ({ schema, client, advance }) => {
    const shell = openShell(schema);
    await client.topics.register("reports");
    await client.schedules.register("at night", { cron: "0 3 * * *", topic: "reports", type: V1, payload: "go" });

    await shell.ok(["schedule", "pause", "at night"]);
    assert.match(await shell.ok(["schedule", "list"]), /^at night +0 3 \* \* \* .* reports +1 +yes /m);
    await shell.ok(["schedule", "resume", "at night"]);
    assert.equal((await shell.json(["schedule", "run", "at night"])).id, 1);
    await advance(86_400_000);
    await shell.ok(["upkeep"]);
    assert.equal((await client.topics.read("reports")).length, 2);
  });

  test("serves with upkeep, keeps a given token secret, and stops despite an open stream", async (fixture) => {
    const { schema, client, advance } = fixture;
    await client.topics.register("reports");
    await client.schedules.register("daily", { cron: "0 3 * * *", topic: "reports", type: V1, payload: "go" });
    await advance(86_400_000);
    const shell = openShell(schema, { PGTOPIC_TOKEN: "kept-secret" });
    const server = shell.start("serve", "--port", "0");
    const [url, port] = await server.shows(/http:\/\/127\.0\.0\.1:(\d+)/);

    const stranger = await fetch(`${url}/topics`);
    assert.equal((await stranger.json()).error.code, "UNAUTHORIZED");
    assert.match(await (await fetch(`${url}/dashboard`)).text(), /<script/);
    assert.match((await shell.run(["serve", "--port", port])).stderr, /the port is in use/);
    await until(async () => (await client.topics.read("reports")).length === 1);

    const stream = await fetch(`${url}/topics/reports/stream`, { headers: { Authorization: "Bearer kept-secret" } });
    assert.equal(stream.status, 200);
    const streamEnded = stream.text().catch(() => {});
    const { code, stdout } = await server.stop("SIGTERM");
    await streamEnded;
    assert.equal(code, 0);
    assert.doesNotMatch(stdout, /kept-secret/);
  });
});
