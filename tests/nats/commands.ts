// Part of nats.slow.test.ts, whose cluster it shares.
import assert from "node:assert/strict";
import { openShell } from "../support/cli.ts";
import { backends, serverUrl } from "../support/databases.ts";
import { openFixture, range } from "../support/fixture.ts";
import { assertOnceInOrder, onCluster } from "./rig.ts";

onCluster("pgtopic stream", (test) => {
  test("creates, sends, receives, shows lag, moves and skips", async (r) => {
    const { servers, token } = r.cluster.options;
    const NATS_URL = servers.map((url) => url.replace("//", `//${token}@`)).join();
    const other = await openFixture(r.database);
    await other.client.topics.register("in");
    const [shell, otherShell] = [r, other].map(({ schema }) => openShell(schema, { NATS_URL, NATS_CREDS: "" }));
    const created = await shell.json(["stream", "create", "cli", "--partitions", "4", "--max-age", "1h"]);
    assert.deepEqual(created, { name: "cli", partitions: 4 });
    assert.equal((await r.manager.streams.info("cli")).config.max_age, 3600e9);
    const running = [shell.start("stream", "send", "cli", "out"), shell.start("stream", "receive", "cli", "in")];
    await r.produce(20);
    await r.eventually(async () => (await r.read()).length === 20);

    const to = ["--to-database-url", serverUrl!, "--to-schema", other.schema];
    assert.deepEqual(await shell.json(["stream", "move", "cli", "in", "--only", "2-3", ...to]), { moved: [2, 3] });
    await r.produce(20, 20);
    await r.sent();
    assert.match(await shell.ok(["stream", "status"]), /\nin +cli +receive +\d+ +\d+s ago +0,1\nout +cli +send +0 /);
    running.push(otherShell.start("stream", "receive", "cli", "in", "--only", "2,3"));
    const both = async () => [...await r.read(), ...await r.read("in", other.client)];
    await r.eventually(async () => (await both()).length === 40);
    assertOnceInOrder(await both(), range(40));

    const { seq } = await r.manager.jetstream().publish("pgtopic.cli.4.3", "not JSON");
    const { code, stderr } = await running.pop()!.ended;
    assert.equal(code, 1);
    assert.match(stderr, new RegExp(`Message ${seq} .*--through ${seq} --only 3`, "s"));
    const skip = ["stream", "skip", "cli", "in", "--through", `${seq}`, "--only", "3", "--yes"];
    assert.deepEqual(await otherShell.json(skip), { skipped: [3] });
    for (const each of running) assert.equal((await each.stop()).code, 0);
  });

  test("shows no credentials when it refuses a URL", async (r) => {
    const { host } = new URL(r.cluster.options.servers[0]);
    const create = ["stream", "create", "s", "--partitions", "1"];
    const cases = [
      [/Cannot connect.*Authorization/, "--nats-url", `nats://me:secret@${host}`],
      [/URL is not valid/, "--nats-url", `nats://me:secret/1@${host}`],
      [/does not follow --nats-url/, `--nats=nats://secret@${host}`],
    ] as const;
    for (const [pattern, ...args] of cases) {
      const { stderr } = await openShell(r.schema, { NATS_CREDS: "" }).run([...create, ...args]);
      assert.match(stderr, pattern);
      assert.doesNotMatch(stderr, /secret/);
    }
  });
}, backends.filter(({ server }) => server).slice(-1));
