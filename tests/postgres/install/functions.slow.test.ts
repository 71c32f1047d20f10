// Functions are installed whenever their text has changed, with no migration step.
import assert from "node:assert/strict";
import { RELEASE, type Release } from "../../../src/postgres/install/release.ts";
import { type Fixture, onEach, range, rejectsWith, sleep, until, V1 } from "../../support/fixture.ts";
import { assertSameObjects, readCatalog } from "./catalog.ts";
import { clientOfRelease, MIGRATIONS, withEdit, withFiles } from "./releases.ts";

const PRODUCE_ONE = "functions/topic/produce-one.sql";

const install = ({ database, schema }: Fixture, release: Release) =>
  clientOfRelease(release, database, { schema }).migrate();

const complaints = ({ logs }: Fixture) => logs.filter(({ level }) => level !== "info");

const catalogOf = ({ database, schema }: Fixture) => readCatalog(database, schema);

/** A release with one more shared function, and one more for each topic. */
const withAnswer = (signature: string, body: string) =>
  withFiles({
    "functions/shared/answer.sql": `CREATE FUNCTION pgtopic.answer${signature} RETURN ${body};`,
    "functions/topic/answer.sql": `CREATE FUNCTION pgtopic.answer_$topic${signature} RETURN ${body};`,
  });

async function answers({ rows }: Fixture): Promise<string[]> {
  const found = await rows(
    `SELECT proname || '(' || oidvectortypes(proargtypes) || ') ' || prorettype::regtype AS signature
    FROM pg_proc WHERE pronamespace = rtrim('$.', '.')::regnamespace AND proname ^@ 'answer'`,
  );
  return found.map(({ signature }) => signature).sort();
}

/** Runs `work` while the library and SQL produce to "t", and a group consumes it. None of them may fail or lose a message. */
async function underTraffic(f: Fixture, work: (flow: () => Promise<void>) => Promise<void>) {
  await f.client.topics.register("t");
  const client = f.newClient({ retryFor: 0 });
  const producer = client.producer("t", V1);
  const [sent, handled, errors] = [new Set<unknown>(), new Set<unknown>(), [] as unknown[]];
  const stop = new AbortController();
  const ways = [
    (tag: string) => producer.produce(tag, { key: "k" }),
    (tag: string) => producer.produceBatch(range(2).map(() => ({ payload: tag }))),
    (tag: string) => f.run(`SELECT $.produce('t', 1, '"${tag}"'::jsonb)`),
  ];
  const loops = [
    client.consumer("t", V1, { group: "g", pollInterval: 20 })
      .consume(({ payload }) => void handled.add(payload), { signal: stop.signal }),
    ...ways.map(async (send, way) => {
      for (let turn = 0; !stop.signal.aborted; turn++) {
        await send(`${way} ${turn}`);
        sent.add(`${way} ${turn}`);
        await sleep(2);
      }
    }),
  ].map((loop) => loop.catch((error) => errors.push(error)));

  async function flow() {
    const count = handled.size;
    await until(() => handled.size > count + 20 || errors.length > 0);
  }
  try {
    await flow();
    await work(flow);
    await flow();
  } finally {
    stop.abort();
    await Promise.all(loops);
  }
  assert.deepEqual(errors, []);
  await client.consumer("t", V1, { group: "g" }).drain(({ payload }) => void handled.add(payload));
  assert.deepEqual(handled, sent);
}

onEach("the functions", (test) => {
  test("number at most 12 for each topic", async (f) => {
    const count = async () => (await catalogOf(f)).filter(({ kind }) => kind === "function").length;
    const shared = await count();
    await f.client.topics.register("t");
    const added = await count() - shared;
    assert.ok(added > 0 && added <= 12, `A topic has ${added}`);
  });

  test("are installed under traffic when one's text has changed, with no new step", async (f) => {
    const steps = () => f.rows("SELECT * FROM $.migration_log ORDER BY topic_id, step");
    const ranks = async () =>
      (await f.rows("SELECT DISTINCT compaction_rank AS rank FROM $.message_log_1 ORDER BY 1")).map(({ rank }) => rank);
    await underTraffic(f, async (flow) => {
      const before = await steps();
      for (const rank of [1, 2, 3]) {
        await install(f, withEdit(PRODUCE_ONE, "coalesce(p_rank, 0)", `coalesce(p_rank, ${rank})`));
        await until(async () => (await flow(), (await ranks()).includes(rank)));
      }
      assert.deepEqual(await steps(), before);
    });
    assert.deepEqual(complaints(f), []);

    await f.client.topics.register("later");
    await f.run("SELECT $.produce('later', 1, '0'::jsonb)");
    assert.deepEqual(await f.rows("SELECT compaction_rank AS rank FROM $.message_log_2"), [{ rank: 3 }]);
  });

  test("are installed under traffic when one that is in use has another signature", async (f) => {
    const signatures = () =>
      f.rows(
        "SELECT pronargs FROM pg_proc WHERE pronamespace = rtrim('$.', '.')::regnamespace AND proname = 'draw_ids_1'",
      );
    await underTraffic(f, async (flow) => {
      const before = await signatures();
      const longer = withEdit("functions/topic/draw-ids.sql", /\)\s+RETURNS/, ", p_extra text DEFAULT NULL) RETURNS");
      for (const _round of range(3)) {
        await install(f, longer);
        assert.deepEqual(await signatures(), [{ pronargs: before[0].pronargs + 1 }]);
        await flow();
        await install(f, RELEASE);
        assert.deepEqual(await signatures(), before);
        await flow();
      }
    });
    assert.deepEqual(complaints(f), []);
  });

  test("can be added, given other arguments or another result, and removed", async (f) => {
    await f.client.topics.register("t");
    const before = await catalogOf(f);
    await install(f, withAnswer("() RETURNS integer", "42"));
    assert.deepEqual(await answers(f), ["answer() integer", "answer_1() integer"]);
    await install(f, withAnswer("() RETURNS text", "'42'"));
    assert.deepEqual(await answers(f), ["answer() text", "answer_1() text"]);
    await install(f, withAnswer("(p text) RETURNS text", "p"));
    assert.deepEqual(await answers(f), ["answer(text) text", "answer_1(text) text"]);
    await install(f, RELEASE);
    assertSameObjects(await catalogOf(f), before);
  });

  // A claim that is under way may fail here. The consumer warns, and claims again.
  test("are installed under traffic when a type that they use has changed", async (f) => {
    const wider = withEdit("functions/types.sql", /(CREATE TYPE \S+ AS \([^;]*?)\s*\);/, "$1\n, extra integer);");
    await underTraffic(f, async (flow) => {
      for (const release of [wider, RELEASE, wider, RELEASE, wider]) {
        await install(f, release);
        await flow();
      }
    });
    assert.ok((await catalogOf(f)).some(({ kind, sql }) => kind === "type" && sql.includes("extra integer")));
  });

  test("are left alone when nothing has changed", async (f) => {
    await f.client.topics.register("t");
    const versions = () =>
      f.rows("SELECT oid, xmin FROM pg_proc WHERE pronamespace = rtrim('$.', '.')::regnamespace ORDER BY oid");
    const before = await versions();
    for (const migrate of Object.values(MIGRATIONS)) await migrate(f.database, f.schema);
    assert.deepEqual(await versions(), before);
  });

  test("of a later release are not replaced by an earlier one's", async (f) => {
    await f.client.topics.register("t");
    await install(f, { ...withAnswer("() RETURNS integer", "42"), version: "0.10.0" });
    const later = await catalogOf(f);
    for (const migrate of Object.values(MIGRATIONS)) await migrate(f.database, f.schema);
    assertSameObjects(await catalogOf(f), later);

    await f.newClient().topics.register("by the earlier release");
    assert.deepEqual(await answers(f), ["answer() integer", "answer_1() integer", "answer_2() integer"]);
  });

  test("of a user stay, also under the name of a shared one", async (f) => {
    await f.client.topics.register("t");
    for (const name of ["mine", "mine_1", "claim_r2_mine", "probe"]) {
      await f.run(`CREATE FUNCTION $.${name}(mine point) RETURNS integer RETURN 1`);
    }
    const mine = async () => (await catalogOf(f)).filter(({ sql }) => sql.includes("(mine point)"));
    const before = await mine();
    await install(f, withAnswer("() RETURNS integer", "42"));
    await install(f, RELEASE);
    assertSameObjects(await mine(), before);
  });

  test("are not installed over a user's function with the same signature", async (f) => {
    await f.run("CREATE FUNCTION $.answer() RETURNS integer RETURN 1");
    await rejectsWith(install(f, withAnswer("() RETURNS integer", "42")), "MIGRATION_FAILED", /answer.*already exists/);
    assert.deepEqual(await f.rows("SELECT $.answer()"), [{ answer: 1 }]);
  });
});
