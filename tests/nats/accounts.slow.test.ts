// Each test has a server of its own, configured as a host would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { nkeys } from "@nats-io/transport-node";
import { openStream } from "pgtopic/nats";
import { partitionOf } from "../../src/nats/partition.ts";
import { startNats } from "../../tools/nats.mjs";
import { openShell } from "../support/cli.ts";
import { backends } from "../support/databases.ts";
import { openFixture, range, rejectsWith, V1 } from "../support/fixture.ts";
import { assertOnceInOrder, openRig, type Rig, skipWithoutNats } from "./rig.ts";

const backend = backends.at(-1)!;
const login = { user: "app", pass: `p${crypto.randomUUID()},/@` };
const home = fs.mkdtempSync(join(tmpdir(), "pgtopic-accounts-"));
after(() => fs.rmSync(home, { recursive: true }));

function account(jetstream: object, user: object = {}) {
  return { accounts: { APP: { jetstream, users: [{ user: login.user, password: login.pass, ...user }] } } };
}

function test(name: string, config: () => object, body: (rig: Rig) => Promise<void>, options = {}, skip = false) {
  it(name, { skip }, async () => {
    const server = await startNats({ size: 1, config: config() });
    try {
      const cluster = { ...server, options: { ...server.options, token: "", ...login, ...options } };
      const rig = await openRig(await openFixture(await backend.open()), cluster);
      await body(rig).finally(() => rig.close());
    } finally {
      await server.destroy();
    }
  });
}

const padded = (r: Rig, numbers: number[], bytes: number) =>
  r.client.producer("out", V1)
    .produceBatch(numbers.map((n) => ({ payload: { n, pad: "x".repeat(bytes) }, key: `key-${n % 10}` })));
const numbered = (messages: Awaited<ReturnType<Rig["read"]>>) =>
  messages.map(({ key, payload }) => ({ key, payload: (payload as { n: number }).n }));
const heldUp = (r: Rig) => r.logs.map(({ fields }) => fields.error).filter(Boolean).join("\n");
const options = { skip: skipWithoutNats, concurrency: backend.server ? 3 : 1 };

describe("an account's storage limit", options, () => {
  const limited = () => account({ max_file: 200_000, max_mem: 0 });

  test("holds the sender back until old messages expire", limited, async (r) => {
    await r.configure({ max_age: 600e9 });
    r.receive();
    r.send();
    await padded(r, range(30), 10_000);
    await r.eventually(() => /storage limit|limits exceeded/.test(heldUp(r)));
    const { messages, last_seq: last } = await r.state();
    assert.equal(last, messages, "It has left no hole");
    await r.received();
    await r.configure({ max_age: 1e9, duplicate_window: 1e9 });
    await r.sent();
    assertOnceInOrder(numbered(await r.received()), range(30));
  });

  test("stops no receiver at the holes that refusals leave, but still at a purge", limited, async (r) => {
    await r.client.topics.register("late");
    r.send();
    await r.produce(10);
    await r.sent();
    for (const n of range(3, 1)) {
      const refused = r.manager.jetstream().publish(`pgtopic.${r.stream.name}.4.0`, envelope(300_000));
      await assert.rejects(refused, /limits exceeded/);
      await r.produce(10, 10 * n);
      await r.sent();
    }
    const stops = [r.receive(), r.receive([0, 1, 2], "late")];
    assertOnceInOrder(await r.received(), range(40));
    const own = range(40).filter((n) => partitionOf(`key-${n % 10}`, r.stream.partitions) < 3);
    assertOnceInOrder(await r.received("late", [0, 1, 2]), own);
    await Promise.all(stops.map((stop) => stop()));

    await r.produce(10, 40);
    await r.sent();
    await r.manager.streams.purge(r.stream.name);
    await rejectsWith(r.stream.receive(r.client, "in"), "STREAM_GAP");
  });
});

const envelope = (bytes: number) => JSON.stringify({ version: 1, payload: "x".repeat(bytes) });

describe("a receiver", options, () => {
  const smallBatches = () => ({ ...account({}), jetstream: { limits: { max_request_batch: 7 } } });
  test("keeps to max_request_batch", smallBatches, async (r) => {
    await r.shrinkPacks();
    r.send(await openStream(r.connection, r.stream.name));
    await r.produce(500);
    await r.sent();
    r.receive();
    assertOnceInOrder(await r.received(), range(500));
    assert.equal(heldUp(r), "");
  });

  test("is not cut off when messages jump to 900 kB", () => ({ ...account({}), max_pending: 12e6 }), async (r) => {
    const stop = r.send();
    await padded(r, range(400), 1);
    await r.sent();
    for (const n of range(30, 400)) await padded(r, [n], 900_000);
    await r.sent();
    await stop();
    r.receive();
    assertOnceInOrder(numbered(await r.received()), range(430));
    assert.doesNotMatch(r.cluster.nodes[0].log(), /Slow Consumer/);
  });

  test("fetches less after the server has cut it off", () => ({ ...account({}), max_pending: 2e6 }), async (r) => {
    for (const _ of range(20)) await r.manager.jetstream().publish(`pgtopic.${r.stream.name}.4.0`, envelope(900_000));
    r.receive();
    await r.eventually(async () => (await r.rows("SELECT FROM $.stream_position WHERE sequence = 20")).length > 0);
    assert.equal((await r.read()).length, 20);
  });

  test("of many partitions takes large messages in turn", () => ({ ...account({}), max_pending: 12e6 }), async (r) => {
    const wide = await openStream(r.connection, "wide", { partitions: 41 });
    for (const n of range(40)) await r.manager.jetstream().publish(`pgtopic.wide.41.${n}`, envelope(900_000));
    r.start((signal) => wide.receive(r.client, "in", { partitions: range(40), signal }));
    await r.eventually(async () =>
      (await r.rows("SELECT FROM $.stream_position WHERE sequence > partition")).length === 40
    );
    assert.equal((await r.read()).length, 40);
    assert.doesNotMatch(r.cluster.nodes[0].log(), /Slow Consumer/);
  });

  test("makes do with fewer consumers than it has partitions", () => account({ max_consumers: 1 }), async (r) => {
    r.send();
    r.receive([0, 1, 2]);
    await r.produce(40);
    await r.sent();
    const own = range(40).filter((n) => partitionOf(`key-${n % 10}`, r.stream.partitions) < 3);
    assertOnceInOrder(await r.received("in", [0, 1, 2]), own);
  });
});

describe("credentials", options, () => {
  const API = ["STREAM.INFO.*", "STREAM.CREATE.*", "STREAM.MSG.GET.*", "CONSUMER.>"].map((each) => `$JS.API.${each}`);
  const restricted = () =>
    account({ max_file: 1e6 }, { permissions: { publish: ["pgtopic.>", ...API], subscribe: ["_APP.>"] } });
  test("that allow few subjects are enough", restricted, async (r) => {
    r.send();
    r.receive();
    await r.produce(20);
    await r.sent();
    assertOnceInOrder(await r.received(), range(20));
  }, { inboxPrefix: "_APP" });

  const [ca, cert, key, creds] = ["ca.pem", "cert.pem", "key.pem", "user.creds"].map((name) => join(home, name));
  const pair = nkeys.createUser();
  function secure() {
    const issue = (flags: string) =>
      execFileSync("openssl", `req -x509 -newkey rsa:2048 -nodes -days 2 ${flags}`.split(" "), {
        cwd: home,
        stdio: "ignore",
      });
    // Deno does not take a CA's own certificate for a server's.
    issue("-subj /CN=ca -out ca.pem -keyout ca-key.pem");
    issue(
      "-subj /CN=test -out cert.pem -keyout key.pem -CA ca.pem -CAkey ca-key.pem -addext subjectAltName=DNS:localhost " +
        "-addext basicConstraints=CA:FALSE",
    );
    return { ...account({}), tls: { cert_file: cert, key_file: key } };
  }
  test(
    "go over TLS, also from the command line, and only to a server that is trusted",
    secure,
    async (r) => {
      r.send();
      await r.produce(20);
      await r.sent();
      const host = `localhost:${new URL(r.cluster.nodes[0].url).port}`;
      const NATS_URL = `tls://${login.user}:${encodeURIComponent(login.pass)}@${host}`;
      const shell = (env: object) => openShell(r.schema, { NATS_URL, NATS_CREDS: "", NODE_EXTRA_CA_CERTS: ca, ...env });
      const receiving = shell({}).start("stream", "receive", r.stream.name, "in");
      assertOnceInOrder(await r.received(), range(20));
      assert.equal((await receiving.stop()).code, 0);

      const create = ["stream", "create", "s", "--partitions", "1"];
      const { stderr } = await shell({ NODE_EXTRA_CA_CERTS: "" }).run(create);
      assert.match(stderr, /unable to verify.*NODE_EXTRA_CA_CERTS/s);
      assert.ok(!stderr.includes(login.pass.slice(0, 20)));
    },
    { tls: { caFile: ca } },
    !backend.server,
  );

  test(
    "are not sent for a tls:// URL to a server without TLS",
    () => account({}),
    async (r) => {
      const NATS_URL = r.cluster.nodes[0].url.replace(
        "nats://",
        `tls://${login.user}:${encodeURIComponent(login.pass)}@`,
      );
      const { stderr } = await openShell(r.schema, { NATS_URL, NATS_CREDS: "" })
        .run(["stream", "create", "s", "--partitions", "1"]);
      assert.match(stderr, /Cannot connect.*tls/);
    },
    {},
    !backend.server,
  );

  it("may be a .creds file that an operator has signed", { skip: !backend.server }, async () => {
    const [operator, owner, system] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
    const unlimited = { subs: -1, data: -1, payload: -1 };
    const limits = { ...unlimited, conn: -1, mem_storage: 0, disk_storage: 1e6, streams: -1, consumer: -1 };
    const server = await startNats({
      size: 1,
      config: {
        operator: jwt(operator, operator, { type: "operator" }),
        system_account: system.getPublicKey(),
        resolver: "MEMORY",
        resolver_preload: {
          [owner.getPublicKey()]: jwt(operator, owner, { type: "account", limits }),
          [system.getPublicKey()]: jwt(operator, system, { type: "account" }),
        },
      },
    });
    try {
      const block = (name: string, text: string) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
      const seed = new TextDecoder().decode(pair.getSeed());
      const user = block("NATS USER JWT", jwt(owner, pair, { type: "user", ...unlimited }));
      const shell = openShell("unused", { NATS_URL: server.nodes[0].url, NATS_CREDS: creds });
      const create = ["stream", "create", "s", "--partitions", "1"];
      fs.writeFileSync(creds, user + block("USER NKEY SEED", seed));
      assert.deepEqual(await shell.json(create), { name: "s", partitions: 1 });
      fs.writeFileSync(creds, seed);
      const { stderr } = await shell.run(create);
      assert.match(stderr, /Cannot connect.*credentials/);
      assert.ok(!stderr.includes(seed));
    } finally {
      await server.destroy();
    }
  });
});

function jwt(issuer: nkeys.KeyPair, subject: nkeys.KeyPair, nats: object) {
  const claims = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), iat: 1, nats: { ...nats, version: 2 } };
  const signed = [{ typ: "JWT", alg: "ed25519-nkey" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
}
