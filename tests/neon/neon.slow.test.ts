import assert from "node:assert/strict";
import { after } from "node:test";
import { neon, Pool } from "@neondatabase/serverless";
import { type Client, defineTopic, PermanentError } from "pgtopic";
import { neonAdapter } from "pgtopic/neon";
import { ids, message } from "../http/caller.ts";
import { serving } from "../http/serving.ts";
import { serverUrl } from "../support/databases.ts";
import { fill, type Fixture, onServer, range, rejectsWith, V1, V2 } from "../support/fixture.ts";
import { type Fault, startEndpoint } from "./endpoint.ts";

const endpoint = (serverUrl && await startEndpoint(serverUrl)) as Awaited<ReturnType<typeof startEndpoint>>;
after(() => endpoint?.close());

const onNeon = ({ newClient }: Fixture, options = {}) => newClient(options, neonAdapter(neon(endpoint.url)));
const pass: Fault = async (run, response) => {
  const [status, body] = await run();
  response.writeHead(status).end(body);
};

onServer("Neon's HTTP driver", (test) => {
  test("produces, pulls and settles in one request each, and drains", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 100 });
    const client = onNeon(fixture);
    const [producer, consumer] = [client.producer("t", V1), client.consumer("t", V1, { group: "g" })];
    await producer.produceBatch(range(250).map((payload) => ({ payload, key: `k${payload % 7}` })));
    const drained = await consumer.drain(({ id }) => id === 9 && Promise.reject(new PermanentError("No")));
    assert.deepEqual([drained.handled, (await client.deadLetters.list("t", "g"))[0].id], [249, 9]);

    const before = endpoint.statements.length;
    const payload = { text: `"é" \\ \u0000 \ud800` };
    const { id } = await producer.produce(payload);
    const { lease, messages } = await consumer.pull();
    await consumer.settle(lease!, { done: [id] });
    assert.deepEqual([messages[0].payload, endpoint.statements.length - before], [payload, 3]);
  });

  test("stores a batch of several types in one request, and drains a worker", async (fixture) => {
    const client = onNeon(fixture);
    const topic = client.topic(defineTopic("t", { types: [V1, V2] }));
    const versions = [];
    const worker = client.worker([topic.group("g", {}, ({ version }) => versions.push(version))]);
    await worker.drain();
    await topic.produce(V2, 0);

    const before = endpoint.statements.length;
    await topic.produceBatch([V1, V2, V1].map((type) => ({ type, payload: 0 })));
    assert.equal(endpoint.statements.length - before, 1);
    await worker.drain();
    assert.deepEqual(versions, [2, 1, 2, 1]);
  });

  test("declares a group once under a race, and changes it unless that strands messages", async (fixture) => {
    await fill(fixture, 2);
    const client = onNeon(fixture);
    const pulls = await Promise.all(range(4).map(() => client.consumer("t", V1, { group: "g" }).pull()));
    assert.deepEqual(pulls.flatMap(({ messages }) => ids(messages)), [1, 2]);
    const changed = client.consumer("t", V2, { group: "g", bindings: ["a", "b"] });
    await rejectsWith(changed.pull(), "GROUP_CONFLICT", /open lease/);
    await changed.settle(pulls.find(({ lease }) => lease)!.lease!);
    await rejectsWith(changed.pull(), "GROUP_CONFLICT", /cannot drop version 1/);
    await client.consumer("t", V1, { group: "g" }).drain(() => {});
    await changed.pull();
    const [{ versions, bindings }] = await client.groups.list("t");
    assert.deepEqual([versions, bindings.sort()], [[2], ["a", "b"]]);
  });

  test("stores a message once when its reply is lost, cut short, refused or late", async (fixture) => {
    await fill(fixture, 1);
    const producer = onNeon(fixture, { queryTimeout: "2s", retryFor: "1m" }).producer("t", V1);
    await producer.produce(0);
    const faults: Fault[] = [
      (run, response) => run().then(() => response.destroy()),
      (run, response) => run().then(([, body]) => response.write(body.slice(0, 9), () => response.destroy())),
      (run, response) => run().then(() => response.writeHead(502).end("Bad gateway")),
      ...["connection closed", "Control plane request failed"].map((message): Fault => (run, response) =>
        run().then(() => response.writeHead(400).end(JSON.stringify({ message, code: "", routine: null })))
      ),
      (run) => run(),
    ];
    endpoint.faults.push(...faults, pass);
    assert.deepEqual(await producer.produce(1), { id: 3, duplicate: false });
    assert.deepEqual([endpoint.faults, ids(await fixture.client.topics.read("t"))], [[], [1, 2, 3]]);
  });

  test("refuses by name what needs a transaction, and runs the rest", async (fixture) => {
    await fill(fixture, 1);
    await fixture.client.topics.register("kv", { compacted: true });
    const client = onNeon(fixture);
    await client.consumer("t", V1, { group: "g" }).drain(() => Promise.reject(new PermanentError("No")));
    const schedule = { cron: "0 0 * * *", topic: "t", type: V1, payload: 0 };
    await fixture.client.schedules.register("s", schedule);
    const group = ["t", "g"];
    const call = (name: string) =>
      name.split(".").reduce((owner, part) => Object(owner)[part], client as unknown) as (
        ...args: unknown[]
      ) => unknown;
    const refused = {
      "client.transaction": [() => {}],
      "client.repair": [],
      "topics.alter": ["t", { retention: "1d" }],
      "topics.rename": ["t", "u"],
      "topics.destroy": ["t", { force: true }],
      "groups.seek": [...group, "earliest"],
      "groups.pause": group,
      "groups.limit": [...group, { inFlight: 1 }],
      "groups.delete": group,
      "deadLetters.redrive": [...group, { all: true }],
      "schedules.register": ["other", schedule],
      "upkeep.runOnce": [],
    };
    for (const [name, args] of Object.entries(refused)) {
      const pattern = new RegExp(`^${name} needs a transaction.*pgAdapter\\(new Pool`);
      await rejectsWith(() => call(name.replace("client.", ""))(...args), "INVALID_ARGUMENT", pattern);
    }
    const kv = client.kv("kv", V1);
    await rejectsWith(kv.update("a", () => 1), "INVALID_ARGUMENT", /^kv.update needs a transaction/);
    const transactional = () => client.consumer("t", V1, { group: "g", transactional: true });
    await rejectsWith(transactional, "INVALID_ARGUMENT", /^A transactional consumer needs a transaction/);

    await kv.set("a", 1);
    await client.producer("t", V1).produce(0, { key: "k", delay: "1h", replace: true });
    assert.deepEqual([await kv.get("a"), await client.topics.cancel("t", { key: "k" })], [1, 1]);
    const reads = ({ topics, groups, deadLetters }: Client) =>
      Promise.all([topics.list(), topics.read("t"), topics.health("t"), groups.list("t"), deadLetters.list("t", "g")]);
    assert.deepEqual(await reads(client), await reads(fixture.client));
    assert.throws(() => neonAdapter(new Pool() as never), /use pgAdapter/);
  });

  test("serves the router, with a client for each request", async (fixture) => {
    await fixture.client.topics.register("t");
    const { ok, stream } = serving(fixture.client, { client: () => ({ client: onNeon(fixture) }) });
    await ok("POST /topics/t/messages", [message(1), message(2)]);
    const { lease, messages } = await ok("POST /topics/t/groups/g/pull", { versions: [1] });
    await ok("POST /topics/t/groups/g/extend", { lease });
    await ok("POST /topics/t/groups/g/settle", { lease, done: ids(messages) });
    assert.equal((await ok("GET /topics/t/groups"))[0].committed, 2);
    const events = await stream("/topics/t/stream?from=earliest");
    assert.deepEqual(ids(await events.take(2)), [1, 2]);
    await events.close();
    await ok("PUT /topics/u");
    const mixed = [message(1), { version: 2, payload: 2 }];
    assert.deepEqual(ids(await ok("POST /topics/t/messages", mixed)), [3, 4]);
  });
});
