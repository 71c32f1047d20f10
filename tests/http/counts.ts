import assert from "node:assert/strict";
import { type Database, PermanentError } from "pgtopic";
import { onEach, range, V1, V2 } from "../support/fixture.ts";
import { ids } from "./caller.ts";
import { serving } from "./serving.ts";

const word = (n: number) => `${"ghijklmnopqrstuvwxyz"[n % 20]}ora`;
const LONG = "It went wrong. ".repeat(30);

/** Each kind, with an error of it for each number. */
const KINDS: [kind: string | RegExp, error: (n: number) => string][] = [
  ["Charge failed for order …", (n) => `Charge failed for order ${n * 97}`],
  ["Charge failed for order … (caused by Declined)", (n) => `Charge failed for order ${n} (caused by Declined)`],
  ["SMTP timeout sending to …", (n) => `SMTP timeout sending to ${word(n)}+shop@example.com`],
  ["Mailbox <…> does not exist.", (n) => `Mailbox <${word(n)}@müller.de> does not exist.`],
  ["ENOENT: no such file, open '…'", (n) => `ENOENT: no such file, open '/var/${word(n)}/${"a/".repeat(n)}report'`],
  ["Cannot read …", (n) => `Cannot read C:\\${word(n)}\\report`],
  ["connect ECONNREFUSED ⋯", (n) => `connect ECONNREFUSED ${n % 2 ? `10.0.0.${n}:5432` : `${word(n)}.internal`}`],
  ["No row …", () => `No row ${crypto.randomUUID()}`],
  ["Rows … are locked since …", (n) => `Rows ${range(n, 1).join(", ")} are locked since 2030-01-${n} 09:00:00.5`],
  ["… answered 503", (n) => `https://example.com/hook?to=${word(n)}&n=${n} answered 503`],
  ["… answered 404", (n) => `https://example.com/${word(n)} answered 404`],
  ["订单…失败", (n) => `订单${n}失败`],
  ["库存…不足", (n) => `库存${n}不足`],
  ["Cannot parse ⋯", (n) => `Cannot parse exports/${word(n)}.csv`],
  ["Refused (auth/expired)", () => "Refused (auth/expired)"],
  ["Refused (auth/disabled)", () => "Refused (auth/disabled)"],
  ...range(6).map((n): [string, () => string] => [`errors.${word(n)}`, () => `errors.${word(n)}`]),
  ["Unknown user ⋯", (n) => `Unknown user ${word(n)}`],
  ["The plan ⋯ can't be sold", (n) => `The plan '${word(n)} plus' can't be sold`],
  ['violates constraint "orders_pkey"', () => 'violates constraint "orders_pkey"'],
  ['violates constraint "orders_total"', () => 'violates constraint "orders_total"'],
  [/^It went.* #\w+$/, (n) => `${LONG}Row ${n} is missing`],
  [/^It went.* #\w+$/, (n) => `${LONG}Row ${n} is locked`],
  [/_/, (n) => `100% \\ _ \x01\u22ef${n}`],
  ["(empty)", () => ""],
];
const EACH = 12;

onEach("the dashboard's counts", (test) => {
  test("put each failure in one kind, which selects just those", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(range(KINDS.length * EACH).map((payload) => ({ payload })));
    const errorOf = (id: number) => KINDS[Math.floor((id - 1) / EACH)]![1]((id - 1) % EACH + 1);
    const consumer = client.consumer("t", V1, { group: "g" });
    const { lease, messages } = await consumer.pull({ max: 1000 });
    await consumer.settle(lease!, { failed: messages.map(({ id }) => ({ id, error: errorOf(id), permanent: true })) });

    const { ok } = serving(client);
    const dead = "/topics/t/groups/g/dead";
    const kinds = await ok(`GET ${dead}/kinds`);
    assert.deepEqual(kinds.filter(({ count }) => count !== EACH), []);
    assert.equal(kinds.length, KINDS.length);
    for (const { kind, example } of kinds) {
      const listed = await ok(`GET ${dead}?${new URLSearchParams({ errorKind: kind })}`);
      const index = (listed[0].id - 1) / EACH;
      const [expected] = KINDS[index]!;
      typeof expected === "string" ? assert.equal(kind, expected) : assert.match(kind, expected);
      assert.deepEqual(ids(listed), range(EACH, index * EACH + 1));
      assert.ok(listed.some(({ error }) => error === example));
      assert.equal(await ok(`POST ${dead}/discard`, { errorKind: kind }), EACH);
    }
    assert.deepEqual(await ok(`GET ${dead}/kinds`), []);
  });

  test("keep the kinds of retries apart from those of dead letters", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(range(3).map((payload) => ({ payload })));
    await client.consumer("t", V1, { group: "g", retry: { backoff: "1h" } })
      .drain(({ id }) => Promise.reject(new (id === 1 ? PermanentError : Error)(`No row ${id}`)));
    const { ok } = serving(client);
    const kind = "No row …";
    assert.deepEqual(await ok("GET /topics/t/groups/g/retries/kinds"), [{ kind, count: 2, example: "No row 2" }]);
    assert.equal(await ok("POST /topics/t/groups/g/retries/run", { errorKind: kind }), 2);
  });

  test("give what was skipped for its type, until it is replayed", async ({ client }) => {
    await client.topics.register("t");
    for (const type of [V1, V2, V1]) await client.producer("t", type).produce(0);
    const { ok, fails } = serving(client);
    await client.consumer("t", V2, { group: "g" }).drain(() => {});
    assert.deepEqual(await ok("GET /topics/t/groups/g/skipped"), { count: 2, partial: false });
    await client.consumer("t", [V1, V2], { group: "g" }).pull();
    await client.groups.replaySkipped("t", "g");
    assert.deepEqual(await ok("GET /topics/t/groups/g/skipped"), { count: 0, partial: false });
    await fails("404 GROUP_NOT_FOUND", /"other"/, "GET /topics/t/groups/other/skipped");
  });

  const TOPICS = [[{}, 4], [{ compacted: true }, 3], [{ indexKeys: true }, 2]] as const;
  for (const [settings, removed] of TOPICS) {
    test(`give what retention then removes, with ${JSON.stringify(settings)}`, async ({ client, advance }) => {
      await client.topics.register("t", settings);
      const producer = client.producer("t", V1);
      for (const key of ["a", "a", "b", "b"]) await producer.produce(0, { key });
      if (!("compacted" in settings)) await producer.produce(0, { key: "c", delay: "30d" });
      await advance(7_200_000);
      await producer.produce(0, { key: "b" });
      const before = (await client.topics.read("t")).length;

      const { ok } = serving(client);
      assert.equal(await ok("GET /topics/t/removable?retention=999999999999999"), 0);
      assert.equal(await ok("GET /topics/t/removable?retention=3600000"), removed);
      await client.topics.alter("t", { retention: "1h" });
      await client.upkeep.runOnce();
      assert.equal(before - (await client.topics.read("t")).length, removed);
    });
  }

  test("speak of no write when the database is down", async ({ database, newClient }) => {
    const refused = Object.assign(new Error("connect ECONNREFUSED"), { code: "ECONNREFUSED" });
    const down: Database = { ...database, query: () => Promise.reject(refused) };
    const { send } = serving(newClient({ retryFor: 0 }, down));
    assert.equal((await (await send("GET /metrics?format=json")).json()).error.hint, "Try again.");
  });
});
