/** What is checked in TypeScript and then read by Postgres. Whatever passes the check has to work there. */
import assert from "node:assert/strict";
import fc from "fast-check";
import { matchesAny } from "../simulation/model/bindings.ts";
import { fill, type Fixture, onEach, range, rejectsWith, V1 } from "../support/fixture.ts";
import { damaged, runs, withoutDatabase } from "../support/fuzz.ts";

const WORDS = [
  "a",
  "b",
  "ab",
  "A",
  "é",
  "😀",
  "\n",
  " ",
  "\\",
  "\\d",
  "a+",
  "a?",
  "a|b",
  "[a]",
  "(?i)a",
  "^a$",
  "{1}",
  '"',
];

async function assertReceives({ client }: Fixture, bindings: string[], keys: (string | null)[]) {
  const { messages } = await client.consumer("t", V1, { group: "g", bindings }).pull();
  assert.deepEqual(messages.map(({ routingKey }) => routingKey), keys.filter((key) => matchesAny(bindings, key)));
  await client.groups.delete("t", "g");
}

async function store({ client }: Fixture, keys: (string | null)[]) {
  await client.topics.register("t");
  await client.producer("t", V1).produceBatch(keys.map((key) => ({ payload: 0, routingKey: key ?? undefined })));
}

onEach("fuzzing through SQL", (test) => {
  test("bindings choose what a plain matcher does", async (fixture) => {
    const word = fc.oneof(fc.constantFrom("a", "b"), fc.constantFrom(...WORDS));
    const dotted = (part: fc.Arbitrary<string>) =>
      fc.array(part, { minLength: 1, maxLength: 5 }).map((all) => all.join("."));
    const odd = fc.oneof({ arbitrary: word, weight: 6 }, {
      arbitrary: fc.constantFrom("", "*", "#", "1", "aa"),
      weight: 1,
    });
    const keys = [null, "", ".", ...WORDS, ...fc.sample(dotted(odd), { ...runs(1), numRuns: 300 })];
    await store(fixture, keys);
    const patterns = fc.array(dotted(fc.oneof(word, fc.constantFrom("*", "#"))), { minLength: 1, maxLength: 3 });
    await fc.assert(fc.asyncProperty(patterns, (bindings) => assertReceives(fixture, bindings, keys)), runs(25));
  });

  test("the most wildcards that are allowed still match, also on the longest keys", async (fixture) => {
    const keys = [null, "a.0", "a.".repeat(511) + "0", "a.b.".repeat(255) + "3", ".".repeat(1024)];
    await store(fixture, keys);
    for (const run of ["#.#.", "#.*.", "*.a.", "#.a."]) {
      await assertReceives(fixture, range(4).map((n) => run.repeat(63) + n), keys);
    }
  });

  test("a lease is refused unread unless it is well-formed, and is lost unless it is exact", async (fixture) => {
    await fill(fixture, 1);
    const consumer = fixture.client.consumer("t", V1, { group: "g", lease: "1h" });
    const { lease } = await consumer.pull();
    const { client, sent } = withoutDatabase();
    const texts = damaged(fc.constant(lease), [..."0aF-{}' \n\0٣", "--"]);
    const others = fc.oneof(texts, fc.uuid(), fc.anything(), fc.constantFrom([lease], `{${lease}}`, `${lease}\n`));
    await fc.assert(
      fc.asyncProperty(
        others.filter((other) => other !== lease),
        fc.constantFrom("settle", "extend"),
        async (other, call) => {
          const wellFormed = typeof other === "string" && other.replace(/[0-9a-f]/g, "0") === lease.replace(/\w/g, "0");
          if (wellFormed) await rejectsWith(consumer[call](other), "LEASE_LOST");
          else await rejectsWith(client.consumer("t", V1, { group: "g" })[call](other), "INVALID_ARGUMENT", /lease/);
        },
      ),
      runs(200),
    );
    assert.equal(sent.count, 0);
    await consumer.settle(lease, { done: [1] });
  });

  test("the longest duration works wherever one is stored", async ({ client, advance }) => {
    const LONGEST = "36500d";
    await client.topics.register("t", { retention: LONGEST, idempotencyKeyTtl: LONGEST });
    const batch = range(3).map((payload) => ({ payload, idempotencyKey: `${payload}`, delay: payload ? 0 : LONGEST }));
    await client.producer("t", V1).produceBatch(batch);
    const consumer = client.consumer("t", V1, { group: "g", lease: LONGEST, retry: { backoff: LONGEST } });
    const { lease } = await consumer.pull();
    await consumer.extend(lease);
    await consumer.settle(lease, { failed: [{ id: 2, error: "x" }, { id: 3, error: "x", retryAfter: LONGEST }] });
    assert.deepEqual((await client.upkeep.runOnce()).ran.filter(({ error }) => error), []);
    assert.equal((await consumer.pull()).messages.length, 0);
    await advance(36_500 * 86_400_000);
    assert.equal((await consumer.pull()).messages.length, 3);
  });
});
