import assert from "node:assert/strict";
import { it } from "node:test";
import { createClient, defineTopic } from "pgtopic";
import { createHarness } from "pgtopic/testing";
import { gate, onEach, rejectsWith, until } from "../support/fixture.ts";
import { Created, Docs, Edited, Mail, Note } from "./topics.ts";

const ignore = () => {};

onEach("A worker", (test) => {
  test("refuses a repeated group, two definitions that differ, and what is not its client's group", async (fixture) => {
    const { client } = fixture;
    const docs = client.topic(Docs);
    const group = docs.group("g", {}, { Created: ignore });
    const forever = client.topic(defineTopic("docs", { types: [Created] }));
    for (
      const [groups, pattern] of [
        [[group, docs.group("g", {}, { Edited: ignore })], /group "g" of topic "docs" twice/],
        [[group, forever.group("h", {}, ignore)], /different settings/],
        [[fixture.newClient().topic(Docs).group("g", {}, ignore)], /another client's/],
        [[client.consumer("docs", Created, { group: "g" })], /not a group/],
        [[], /no groups/],
        [group, /array/],
      ]
    ) await rejectsWith(() => client.worker(groups), "INVALID_ARGUMENT", pattern);
    const same = client.topic(defineTopic("docs", { types: [Created], retention: "720h" }));
    client.worker([group, same.group("h", {}, ignore), client.topic(Mail).group("g", {}, ignore)]);
  });

  test("starts no group if one cannot start", async ({ client }) => {
    const [docs, mail] = [client.topic(Docs), client.topic(Mail)];
    await client.worker([docs.group("g", {}, ignore), mail.group("g", {}, ignore)]).drain();
    await mail.produce(Note, "x");
    await docs.produce(Edited, { text: "" });
    let calls = 0;
    const sound = mail.group("g", {}, () => calls++);
    const stranding = docs.group("g", {}, { Created: ignore });
    const compacted = client.topic(defineTopic("docs", { types: [Created], compacted: true })).group("h", {}, ignore);
    for (const method of ["run", "drain"]) {
      await rejectsWith(client.worker([sound, stranding])[method](), "GROUP_CONFLICT", /cannot drop "Edited"/);
      await assert.rejects(client.worker([sound, compacted])[method](), /compacted/);
    }
    assert.equal(calls, 0);
  });

  test("stops all its groups after a permanent error in one, and waits for their handlers", async ({ client }) => {
    const [docs, mail] = [client.topic(Docs), client.topic(Mail)];
    await mail.register();
    await mail.produce(Note, "x");
    const [started, events] = [gate(), []];
    const running = client.worker([
      docs.group("doomed", { pollInterval: 10 }, ignore),
      mail.group("busy", { stopTimeout: 20 }, async (_, { signal }) => {
        started.open();
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
        events.push("handler ended");
      }),
    ]).run();
    const failed = rejectsWith(running, "GROUP_NOT_FOUND").then(() => events.push("rejected"));
    await started.opened;
    await until(async () =>
      (await client.upkeep.workers()).filter((w) => w.kind === "consume" && w.instances[0]).length === 2
    );
    await client.groups.delete("docs", "doomed");
    await failed;
    assert.deepEqual(events, ["handler ended", "rejected"]);
  });

  test("runs its other groups while an old process holds one with other types", async (fixture) => {
    const { client, logs } = fixture;
    const seen = [];
    const old = fixture.newClient();
    const before = old.worker([old.topic(Docs).group("g", {}, { Created: () => seen.push("old") })]).run();
    const [docs, mail] = [client.topic(Docs), client.topic(Mail)];
    await docs.register();
    await mail.register();
    await docs.produce(Created, { title: "" });
    await until(() => seen.length === 1);

    const after = client.worker([
      docs.group("g", { pollInterval: 10 }, () => seen.push("new")),
      mail.group("g", {}, () => seen.push("mail")),
    ]).run();
    await mail.produce(Note, "x");
    await until(() => seen.length === 2 && logs.some(({ message }) => /Waiting to change/.test(message)));
    await old.close();
    await docs.produce(Edited, { text: "" });
    await until(() => seen.length === 3);
    await client.close();
    await Promise.all([before, after]);
    assert.deepEqual(seen, ["old", "mail", "new"]);
  });

  test("waits out an outage at its start", async (fixture) => {
    let failures = 2;
    const { database } = fixture;
    const client = fixture.newClient({ retryFor: 0 }, {
      ...database,
      query: (...args) =>
        failures-- > 0 ? Promise.reject(Object.assign(new Error("down"), { code: "57P03" })) : database.query(...args),
    });
    const stop = new AbortController();
    const running = client.worker([client.topic(Mail).group("g", {}, () => stop.abort())]).run({ signal: stop.signal });
    await until(() => fixture.client.topics.get("mail"));
    await fixture.client.topic(Mail).produce(Note, "x");
    await running;
    assert.equal(fixture.logs.filter(({ message }) => /cannot start yet/.test(message)).length, 1);
  });

  test("drains what its handlers produce for each other, and says when more is due", async ({ client }) => {
    const [docs, mail] = [client.topic(Docs), client.topic(Mail)];
    const worker = client.worker([
      mail.group("g", { retry: { backoff: "1h" } }, ({ payload }) => assert.equal(payload, "good")),
      docs.group("g", {}, { Created: ({ payload }) => mail.produce(Note, payload.title) }),
    ]);
    assert.deepEqual(await worker.drain(), { handled: 0, failed: 0, more: false, nextDueAt: null });
    await docs.produceBatch(["good", "bad"].map((title) => ({ type: Created, payload: { title } })));
    assert.deepEqual(await worker.drain({ signal: AbortSignal.abort() }), {
      handled: 0,
      failed: 0,
      more: true,
      nextDueAt: null,
    });
    const { nextDueAt, ...counts } = await worker.drain({ timeout: "1m" });
    assert.deepEqual(counts, { handled: 3, failed: 1, more: false });
    assert.deepEqual(nextDueAt, (await client.retries.list("mail", "g"))[0].dueAt);
  });

  test("reports what a stopped drain left for a group that had already finished", async ({ client }) => {
    const [docs, mail] = [client.topic(Docs), client.topic(Mail)];
    const stop = new AbortController();
    await docs.register();
    await docs.produce(Created, { title: "" });
    const { handled, more } = await client.worker([
      mail.group("g", {}, ignore),
      docs.group("g", {}, () => (stop.abort(), mail.produce(Note, "x"))),
    ]).drain({ signal: stop.signal });
    assert.deepEqual({ handled, more }, { handled: 1, more: true });
  });

  test("warns when its client runs a group twice, but not once the old worker is stopped", async ({ client, logs }) => {
    const load = (signal) => client.worker([client.topic(Mail).group("g", {}, ignore)]).run({ signal });
    const warnings = () => logs.filter(({ message }) => /already runs/.test(message)).map(({ fields }) => fields);
    const stop = new AbortController();
    const runs = [load(stop.signal)];
    stop.abort();
    runs.push(load());
    assert.deepEqual(warnings(), []);
    runs.push(load());
    assert.deepEqual(warnings(), [{ topic: "mail", group: "g" }]);
    await client.close();
    await Promise.all(runs);
  });

  test("gives handlers the database's time", async ({ client, advance }) => {
    const mail = client.topic(Mail);
    await mail.register();
    await advance(86_400_000);
    await mail.produce(Note, "x");
    const times = [];
    await client.worker([mail.group("g", { transactional: true }, async ({ createdAt }, { now }) => {
      times.push(createdAt, now());
      await until(() => now() > times[1]);
    })]).drain();
    assert.ok(times[1] >= times[0] && times[1] - times[0] < 3_600_000);
  });
});

it("the harness runs a worker on its clock, which now() follows on any client", async () => {
  await using harness = await createHarness({ now: "2030-01-01T00:00:00Z" });
  const client = createClient(harness.database, { schema: harness.schema });
  const [docs, mail] = [client.topic(Docs), client.topic(Mail)];
  const times = [];
  const worker = client.worker([
    mail.group("g", {}, {
      async batch(_, { now }) {
        times.push(now());
        await harness.clock.advance("1s");
        times.push(now());
      },
    }),
    docs.group("g", { transactional: true }, {
      Created: (_, { tx, now }) => (times.push(now()), mail.produce(Note, "x", { tx, delay: "2d" })),
    }),
  ]);
  assert.equal((await harness.runUntilIdle(worker)).handled, 0);
  await docs.produce(Created, { title: "" }, { delay: "1h" });

  assert.deepEqual(await harness.runUntilIdle(worker, { until: "3d" }), { handled: 2, failed: 0, errors: [] });
  assert.deepEqual([...times, harness.clock.now()].map((time) => time.toISOString().slice(8, 23)), [
    "01T01:00:00.000",
    "03T01:00:00.000",
    "03T01:00:01.000",
    "04T00:00:00.000",
  ]);
});
