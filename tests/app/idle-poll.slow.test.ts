// Notifications are off, so only the shared poll can wake a group.
import assert from "node:assert/strict";
import { PermanentError } from "pgtopic";
import { type Fixture, onEach, range, rejectsWith, until } from "../support/fixture.ts";
import { Docs, Mail, Note } from "./topics.ts";

/** An idle group claims again by itself only after 300 polls, so `polled` fails long before that could help. */
async function idleWorker(fixture: Fixture, groups = 1) {
  const { database } = fixture;
  const sent = { polls: 0, claims: 0, others: 0 };
  const client = fixture.newClient({ notify: false }, {
    ...database,
    query(text, ...rest) {
      sent[text.includes(".probe(") ? "polls" : text.includes(".claim_") ? "claims" : "others"]++;
      return database.query(text, ...rest);
    },
  });
  const seen = [];
  const options = { pollInterval: 50, upkeep: false };
  const running = client.worker(
    range(groups).map((n) =>
      client.topic(n % 2 ? Docs : Mail).group(`g${n}`, options, ({ payload }) => seen.push(payload))
    ),
  ).run();
  running.catch(() => {});
  const polls = (count: number, from = sent.polls) => until(() => sent.polls >= from + count, 10_000);
  await until(async () => (await fixture.rows("SELECT FROM $.worker_instance")).length === groups);
  await polls(2);
  const polled = (condition: () => unknown) => until(condition, 10_000);
  return { sent, seen, running, polls, polled, mail: fixture.client.topic(Mail) };
}

onEach("A worker's idle groups", (test) => {
  test("send one statement a poll, which also renews their presences", async (fixture) => {
    const { sent, polls } = await idleWorker(fixture, 12);
    const before = { ...sent };
    for (let step = 0; step < 3; step++) {
      await fixture.advance(12_000);
      await polls(2);
    }
    assert.deepEqual({ ...sent, polls: 0 }, { ...before, polls: 0 });
    assert.equal((await fixture.rows("SELECT FROM $.worker_instance WHERE expires_at > $.now()")).length, 12);
  });

  test("find a new message, a delayed one, a seek and the end of a pause", async (fixture) => {
    const { client } = fixture;
    const { sent, seen, polls, polled, mail } = await idleWorker(fixture);
    await mail.produce(Note, "new");
    await polled(() => seen.length === 1);
    await polls(2);
    await client.groups.seek("mail", "g0", "earliest");
    await polled(() => seen.length === 2);

    await mail.produce(Note, "delayed", { delay: "1h" });
    await polls(3);
    await fixture.advance(3_600_000);
    await polled(() => seen.length === 3);

    await client.groups.pause("mail", "g0");
    await mail.produce(Note, "paused");
    await polls(3);
    const { claims } = sent;
    await polls(2);
    assert.equal(sent.claims, claims);
    await client.groups.resume("mail", "g0");
    await polled(() => seen.length === 4);
    assert.deepEqual(seen, ["new", "new", "delayed", "paused"]);
  });

  test("find another process's expired lease, and a redriven dead letter", async (fixture) => {
    const { client } = fixture;
    const mail = client.topic(Mail);
    await mail.register();
    await mail.produceBatch(["dead", "leased"].map((payload) => ({ type: Note, payload })));
    const other = client.consumer("mail", Note, { group: "g0", lease: "20s" });
    const { lease } = await other.pull({ max: 1 });
    await other.settle(lease, { failed: [{ id: 1, error: new PermanentError("no") }] });
    const held = await other.pull();
    const { seen, polls, polled } = await idleWorker(fixture);

    await client.deadLetters.redrive("mail", "g0", { all: true });
    await polled(() => seen.length === 1);
    await other.extend(held.lease);
    await polls(2);
    await fixture.advance(21_000);
    await polled(() => seen.length === 2);
    assert.deepEqual(seen, ["dead", "leased"]);
  });

  test("learn that their topic is destroyed", async (fixture) => {
    const { running } = await idleWorker(fixture);
    await fixture.client.topics.destroy("mail");
    await rejectsWith(running, "TOPIC_NOT_FOUND");
  });
});
