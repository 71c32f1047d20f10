import assert from "node:assert/strict";
import { it } from "node:test";
import { AnyMessage, defineMessage } from "pgtopic";
import { createHarness } from "pgtopic/testing";
import { LIMITS } from "../../src/model/limits.ts";
import { fencedBlocks } from "../../tools/fences.mjs";
import { fill, type Fixture, gate, onEach, onServer, range, until, V1 } from "../support/fixture.ts";

const [EXAMPLE, GRANT, JOBS_GRANT] = fencedBlocks("docs/sql.md").map(({ code }) => code);
const PAYMENTS = "CREATE TABLE payments (id integer PRIMARY KEY, cents integer)";
const Paid = defineMessage({ name: "OrderPaid", version: 1 });

/** Each value is SQL. */
async function produce({ database, schema }: Fixture, given: Record<string, unknown> = {}, params: string[] = []) {
  const list = Object.entries({ topic: "'t'", version: 1, payload: "'0'", ...given }).map((pair) => pair.join(" => "));
  const { rows } = await database.query<{ id: string }>(`SELECT ${schema}.produce(${list})::text AS id`, params);
  return Number(rows[0]!.id);
}

function refused(work: Promise<unknown>, code: string, pattern: RegExp) {
  return assert.rejects(work, (error: Error & { code: string; hint?: string }) => {
    assert.match(`${error.message} ${error.hint}`, pattern);
    assert.equal(error.code, code);
    return true;
  });
}

const nested = (depth: number) => `(repeat('[', ${depth}) || repeat(']', ${depth}))`;

onEach("produce in SQL", (test) => {
  test("takes a priority and an expiry", async (fixture) => {
    await fill(fixture, 1);
    await produce(fixture, { expires_at: "'2001-01-01Z'", key: "'k'", priority: "'normal'" });
    const urgent = { priority: "'high'", idempotency_key: "'once'" };
    assert.deepEqual([await produce(fixture, urgent), await produce(fixture, urgent)], [3, 3]);
    const { messages } = await fixture.client.consumer("t", V1, { group: "g" }).pull();
    assert.deepEqual(messages.map(({ id }) => id), [3, 1]);

    await refused(produce(fixture, { priority: "'urgent'" }), "22023", /'high', 'normal' or 'low'/);
    await refused(produce(fixture, { priority: "'low'", key: 1 }), "22023", /takes no priority/);
    await refused(produce(fixture, { expires_at: "'infinity'" }), "22023", /years 1 to 9999/);
    await refused(produce(fixture, { expires_at: "now()", deliver_at: "now()" }), "22023", /later than deliver_at/);
    await fixture.client.topics.register("c ", { compacted: true });
    await refused(produce(fixture, { topic: "'c '", key: 1, expires_at: "now()" }), "22023", /takes no expires_at/);
  });

  test("stores what the library stores, and shares its ids and idempotency keys", async (fixture) => {
    await fill(fixture, 0);
    const idempotencyKey = 'é "\\ \n\u0001\u007f/\u2028😀';
    const options = { key: "k", routingKey: "a.b", tenant: "acme", headers: { a: "1\n", b: '"' }, rank: -3 };
    const producer = fixture.client.producer("t", Paid);
    await producer.produce({ n: 1 }, { ...options, deliverAt: new Date("2001-02-03T04:05:06.007Z"), idempotencyKey });
    const same = {
      name: "'OrderPaid'",
      payload: `'{"n":1}'`,
      key: "'k'",
      routing_key: "'a.b'",
      tenant: "'acme'",
      headers: "$1::text::jsonb",
      rank: -3,
      deliver_at: "'2001-02-03T04:05:06.007891Z'",
      idempotency_key: "$2::text",
    };
    assert.equal(await produce(fixture, same, [JSON.stringify(options.headers), idempotencyKey]), 1);
    assert.equal(await produce(fixture, same, [JSON.stringify(options.headers), "other"]), 2);
    assert.deepEqual(await producer.produce(0, { idempotencyKey: "other" }), { id: 2, duplicate: true });
    const rows = await fixture.rows("SELECT to_jsonb(m) - 'id' - 'created_at' AS row FROM $.message_log_1 m");
    assert.deepEqual(rows, [rows[0], rows[0]]);
  });

  test("takes any JSON text, as json, jsonb, text or a literal", async (fixture) => {
    await fill(fixture, 0);
    const texts = ['\r\n{\r\n\t"a": [1,\n2],\n "b": "x\\ny $1 \'"\n}\n', " null\n", '"é😀"', "-1.5e3"];
    const expected = [];
    for (const text of texts) {
      for (const type of ["json", "jsonb", "text", "varchar"]) {
        await produce(fixture, { payload: `$1::text::${type}` }, [text]);
      }
      await produce(fixture, { payload: `$json$${text}$json$` });
      expected.push(...range(5).map(() => JSON.parse(text)));
    }
    await produce(fixture, { payload: `'"\\u0000\\ud800"'` });
    const { messages } = await fixture.client.consumer("t", V1, { group: "g" }).pull({ max: 100 });
    assert.deepEqual(messages.map(({ payload }) => payload), [...expected, "\0\ud800"]);
  });

  test("takes a key of any type or collation", async (fixture) => {
    await fill(fixture, 0);
    const uuid = crypto.randomUUID();
    const keys = ["'a'", "'b'::varchar", "7", "8::bigint", `'${uuid}'::uuid`, "NULL", "NULL::integer", "''"];
    for (const key of keys) await produce(fixture, { key });
    await fixture.run(`SELECT $.produce(topic => a, version => 1, payload => '[1]', key => b, name => a, tenant => b)
      FROM (SELECT 't' COLLATE "POSIX" AS a, 'c' COLLATE "C" AS b) columns`);
    const stored = (await fixture.client.topics.read("t")).map(({ key }) => key);
    assert.deepEqual(stored, ["a", "b", "7", "8", uuid, null, null, "", "c"]);
  });

  test("accepts each of the library's limits, and refuses what is beyond it", async (fixture) => {
    await fill(fixture, 0);
    const text = (length: number) => `repeat('x', ${length})`;
    const most = Number.MAX_SAFE_INTEGER;
    const edges: [string, (value: number) => unknown, number, string, RegExp?][] = [
      ["payload", (n) => `to_jsonb(${text(n - 2)})`, LIMITS.payloadBytes, "54000"],
      ["payload", (n) => `${nested(n)}::jsonb`, LIMITS.payloadDepth, "54000", /nested/],
      ["payload", (n) => `'["\\\\","]]\\"]",' || ${nested(n - 1)} || ']'`, LIMITS.payloadDepth, "54000", /nested/],
      ["headers", (n) => `jsonb_build_object('a', '', 'b', ${text(n - 15)})`, LIMITS.headerBytes, "54000"],
      ["key", (n) => `'é' || ${text(n - 2)}`, LIMITS.keyBytes, "22023"],
      ["routing_key", text, LIMITS.keyBytes, "22023"],
      ["name", (n) => `repeat('😀', ${n})`, LIMITS.nameChars, "22023"],
      ["tenant", text, LIMITS.nameChars, "22023"],
      ["version", String, most, "22023"],
      ["rank", String, most, "22023"],
      ["rank", (n) => -n, most, "22023"],
      ["deliver_at", (n) => `'${n}-01-01T00:00:00Z'`, 9999, "22023"],
    ];
    for (const [name, value, limit, code, pattern = new RegExp(name)] of edges) {
      await produce(fixture, { [name]: value(limit) });
      await refused(produce(fixture, { [name]: value(limit + 1) }), code, pattern);
    }
    await produce(fixture, { payload: `'["' || repeat('[{', 300) || '"' || repeat(',{}', 300) || ']'` });

    const invalid = {
      version: [0, "NULL"],
      name: ["''", "chr(10)", "chr(133)"],
      tenant: ["''", "chr(127)"],
      headers: ["'[]'", `'"a"'`, "'null'", `'{"a":1}'`, `'{"a":["b"]}'`, `'{"a":null}'`],
      deliver_at: ["'infinity'", "'-infinity'", "'0001-12-31 BC'"],
      payload: ["ROW(1, 2)", "'{}'::text[]"],
    };
    for (const [name, values] of Object.entries(invalid)) {
      for (const value of values) await refused(produce(fixture, { [name]: value }), "22023", new RegExp(name));
    }
    for (const payload of ["NULL", "NULL::jsonb"]) await refused(produce(fixture, { payload }), "22004", /SQL NULL/);
    for (const payload of ["''", "'{'", `'"a\nb"'`, "'1\n2'"]) {
      await refused(produce(fixture, { payload }), "22P02", /json/);
    }
    await refused(produce(fixture, { payload: nested(100_000) }), "54000", /nested/);

    const ids = (await fixture.client.topics.read("t")).map(({ id }) => id);
    assert.deepEqual(ids, range(edges.length + 1, 1));
    const { handled } = await fixture.client.consumer("t", AnyMessage, { group: "g" }).drain(() => {});
    assert.equal(handled, edges.length, "all but the one for the year 9999");
  });

  test("keeps a compacted topic's rules", async (fixture) => {
    await fixture.client.topics.register("t", { compacted: true });
    const kv = fixture.client.kv("t", V1);
    await refused(produce(fixture), "22023", /compacted, so it needs a key/);
    await produce(fixture, { key: 1, payload: "'5'" });
    await produce(fixture, { key: 1, payload: "'6'", rank: -1 });
    assert.equal(await kv.get("1"), 5);
    await refused(produce(fixture, { key: 2, name: "'Other'" }), "TQ003", /one name/);
    await produce(fixture, { key: 1, payload: "'\t null\r\n'" });
    assert.deepEqual(await fixture.rows("SELECT tombstone FROM $.compaction_head_1"), [{ tombstone: true }]);
  });

  test("says why it cannot use a topic", async (fixture) => {
    const { topics } = fixture.client;
    await refused(produce(fixture), "42704", /no topic "t" Register it/);
    await refused(produce(fixture, { topic: "NULL" }), "42704", /no topic NULL/);
    await topics.register("t");
    await topics.rename("t", "u");
    await refused(produce(fixture), "42704", /renamed to "u"/);
    await topics.destroy("u");
    await refused(produce(fixture), "42704", /Register it/);
    await topics.register("t");
    assert.equal(await produce(fixture), 1);
    // A topic that 0.1.0 registered lacks this function.
    await fixture.run("DROP FUNCTION $.produce_one_2");
    await refused(produce(fixture), "55000", /"t" has not been migrated.*pgtopic migrate/);
  });

  test("crosses partitions in INSERT … SELECT, and wakes a consumer", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 10 });
    await fixture.run("CREATE TABLE $.sent (id bigint)");
    await produce(fixture);
    const seen: unknown[] = [];
    const consuming = fixture.client.consumer("t", V1, { group: "g", pollInterval: "1h", upkeep: false })
      .consume(({ payload }) => void seen.push(payload));
    await until(async () => (await fixture.client.groups.list("t"))[0]?.committed === 1);
    await fixture.run("INSERT INTO $.sent SELECT $.produce('t', 1, to_json(n), 'k') FROM generate_series(1, 35) n");
    await until(() => seen.length === 36);
    await fixture.client.close();
    await consuming;
    assert.deepEqual(seen, range(36));
    assert.deepEqual((await fixture.rows("TABLE $.sent")).map(({ id }) => id), range(35, 2));
  });
});

onServer("produce in SQL", (test) => {
  test("fails when the log needs a partition and is locked", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 10 });
    await fixture.run("SELECT setval('$.message_id_1', 50)");
    const [locked, done] = [gate(), gate()];
    const holding = fixture.database.transaction(async (tx) => {
      await tx.query(`LOCK TABLE ONLY ${fixture.schema}.message_log_1 IN SHARE UPDATE EXCLUSIVE MODE`);
      locked.open();
      await done.opened;
    });
    await locked.opened;
    await refused(produce(fixture), "55P03", /"t" needs a new partition/).finally(done.open);
    await holding;
    assert.equal(await produce(fixture), 52);
  });
});

it("the documented trigger runs in the harness, and a group waits for its open transaction", async () => {
  await using harness = await createHarness({ setup: `${PAYMENTS}; ${EXAMPLE}` });
  await harness.client.topics.register("orders");
  const keys: unknown[] = [];
  const drain = () => harness.client.consumer("orders", Paid, { group: "g" }).drain(({ key }) => void keys.push(key));
  const slow = await harness.openTransaction((tx) => tx.query("INSERT INTO payments VALUES (7, 950)"));
  await harness.database.query("INSERT INTO payments VALUES (8, 120)");
  await drain();
  assert.deepEqual(keys, []);
  await slow.commit();
  await drain();
  assert.deepEqual(keys, ["7", "8"]);
  await harness.expectProduced("orders", { payload: { id: 7, cents: 950 } }, { count: 1 });
});

it("a role with the documented grant produces, and can do nothing else", async () => {
  await using harness = await createHarness({ setup: "CREATE ROLE writer; GRANT USAGE ON SCHEMA pgtopic TO writer" });
  const asWriter = (sql: string) =>
    harness.pglite.transaction(async (tx) => (await tx.exec(`SET LOCAL ROLE writer; ${sql}`)).at(-1)!.rows);
  await harness.client.topics.register("before");
  for (const key of ["'a'", "1"]) {
    await refused(asWriter(`SELECT pgtopic.produce('before', 1, '0', ${key})`), "42501", /permission denied/);
  }
  await harness.pglite.exec(GRANT!);
  await harness.client.topics.register("after", { partitionSize: 10 });
  await asWriter("SELECT pgtopic.produce('before', 1, '0', 'a', headers => '{}')");
  await asWriter("SELECT pgtopic.produce('after', 1, '0', n) FROM generate_series(1, 25) n");
  await harness.expectProduced("after", {}, { count: 25 });

  await refused(asWriter("TABLE pgtopic.message_log_1"), "42501", /permission denied/);
  const rights = await asWriter(`
    SELECT relname AS name FROM pg_class WHERE relnamespace = 'pgtopic'::regnamespace AND relname <> 'harness_clock'
      AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')
    UNION ALL SELECT proname FROM pg_proc WHERE pronamespace = 'pgtopic'::regnamespace AND has_function_privilege(oid, 'EXECUTE')
    UNION ALL SELECT 'schema' WHERE has_schema_privilege('pgtopic', 'CREATE')`);
  assert.deepEqual(rights, [{ name: "produce" }, { name: "produce" }]);

  await asWriter("SELECT pgtopic.produce('before'::varchar, 1, '0', now())");
  await refused(asWriter("SELECT pgtopic.produce('before', 1, '0', priority => 'low')"), "42501", /permission denied/);
  await harness.pglite.exec(JOBS_GRANT!);
  await asWriter("SELECT pgtopic.produce('before', 1, '0', priority => 'low')");
  await asWriter("SELECT pgtopic.produce('before', 1, '0', 7, expires_at => '2100-01-01Z')");
  await harness.expectProduced("before", { priority: "low", expiresAt: null }, { count: 1 });
  await harness.expectProduced("before", { key: "7", priority: "normal", expiresAt: new Date("2100-01-01Z") });

  // A cast of the caller's own runs with the caller's rights, or not at all.
  const OWN_CAST = `CREATE TYPE pg_temp.own AS ENUM ('1');
    CREATE FUNCTION pg_temp.who(pg_temp.own) RETURNS text LANGUAGE sql AS 'SELECT to_json(current_user)::text';
    CREATE CAST (pg_temp.own AS text) WITH FUNCTION pg_temp.who;`;
  await refused(asWriter(`${OWN_CAST} SELECT pgtopic.produce('before', 1, '1'::pg_temp.own)`), "22023", /of type/);
  await asWriter(`${OWN_CAST} SELECT pgtopic.produce('before', 1, '0', '1'::pg_temp.own)`);
  await harness.expectProduced("before", { key: '"writer"' });
});
