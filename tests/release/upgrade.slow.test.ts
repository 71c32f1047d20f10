// An upgrade in which nobody stopped the previous release. Its processes must get errors and harm nothing.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as current from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { openPostgres, skipWithoutServer, uniqueSchema } from "../support/databases.ts";
import { range, sleep, until } from "../support/fixture.ts";
import { previous } from "./previous/library.ts";

const CONSUMED_TOPICS = ["orders", "payments"];
/** No group pins this topic, so any upkeep that works empties it. */
const UNREAD_TOPIC = "audit";
const TOPICS = [...CONSUMED_TOPICS, UNREAD_TOPIC];
const RETENTION_MS = 1000;
/** Partitions are created and dropped throughout the test. */
const SETTINGS = { partitionSize: 100, retention: RETENTION_MS };
const GROUPS = ["plain", "transactional"] as const;
const CONSUMER = {
  lease: 2000,
  batchSize: 10,
  concurrency: 2,
  pollInterval: 100,
  // The stuck key must not run out of attempts, however long the migration takes.
  retry: { attempts: 1_000_000, backoff: 50, maxBackoff: 500 },
  upkeep: false,
};
/** Some delayed messages fall due before the migration, and some after it. */
const DELAYS_MS = [200, 4000];
/** Its messages fail for as long as the previous release handles them. */
const STUCK_KEY = "stuck";

interface Payload {
  /** Identifies the message, also if its producer never learned an id. */
  tag: string;
  /** Whether it was sent after the migration had returned. */
  late: boolean;
  delayed?: boolean;
}

interface Handling extends Payload {
  topic: string;
  id: number;
  key: string;
  release: string;
}

type Run = Awaited<ReturnType<typeof openRun>>;

/** A schema of the previous release, an application's tables beside it, and the record of what happens to them. */
async function openRun() {
  const [schema, app] = [uniqueSchema(), uniqueSchema()];
  const sql = openPostgres({ max: 2 });
  const oldDatabase = previous.postgresAdapter(openPostgres({ max: 16 }));
  const clients: current.Client[] = [];
  function oldClient(logger: current.Logger = {}) {
    clients.push(previous.createClient(oldDatabase, { schema, logger, retryFor: "2s" }));
    return clients.at(-1)!;
  }
  const old = oldClient();
  const client = current.createClient(postgresAdapter(openPostgres()), { schema, logger: {} });
  clients.push(client);

  await old.migrate();
  for (const topic of TOPICS) await old.topics.register(topic, SETTINGS);
  // Retention spares messages only for groups that exist.
  for (const topic of CONSUMED_TOPICS) {
    for (const group of GROUPS) await old.consumer(topic, previous.defineMessage({ version: 1 }), { group }).pull();
  }
  await sql.unsafe(`
    CREATE SCHEMA ${app};
    CREATE TABLE ${app}.effect (place bigserial, handling text, began_late boolean);
    CREATE TABLE ${app}.source (topic text, key text, tag text, late boolean);
    CREATE FUNCTION ${app}.announce() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
      PERFORM ${schema}.produce(topic => NEW.topic, version => 1, payload => to_jsonb(NEW), key => NEW.key);
      RETURN NULL;
    END $$;
    CREATE TRIGGER announce AFTER INSERT ON ${app}.source FOR EACH ROW EXECUTE FUNCTION ${app}.announce()`);

  const stop = new AbortController();
  const senders: Promise<void>[] = [];
  return {
    schema,
    app,
    sql,
    old,
    oldClient,
    client,
    phase: "before" as "before" | "migrating" | "after",
    /** The tags that were acknowledged or inserted on the consumed topics. */
    owed: new Set<string>(),
    /** What the plain group has handled, in order. */
    handled: [] as Handling[],

    /** What the transactional group has committed, in order. */
    async effects(): Promise<(Handling & { beganLate: boolean })[]> {
      const rows = await sql.unsafe(`SELECT handling, began_late FROM ${app}.effect ORDER BY place`);
      return rows.map((row) => ({ ...JSON.parse(row.handling), beganLate: row.began_late }));
    },

    /** It sends less as calls get slower, so that a slow machine builds no backlog that slows it further. */
    keepSending(everyMs: number, send: (turn: number) => Promise<void>) {
      senders.push((async () => {
        for (let turn = 0; !stop.signal.aborted; turn++) {
          const startedAt = performance.now();
          await send(turn);
          await sleep(Math.max(everyMs, 3 * (performance.now() - startedAt)));
        }
      })());
    },

    async stopSending() {
      stop.abort();
      await Promise.all(senders);
    },

    closeClients: () => Promise.all(clients.map((each) => each.close())),
  };
}

/** Inserts one row in each transaction, and never retries. */
function startWriter(run: Run, name: string) {
  const sql = openPostgres({ max: 1 });
  const writer = { errors: [] as string[], inserted: { before: 0, migrating: 0, after: 0 } };
  run.keepSending(20, async (turn) => {
    const [{ phase }, topic, tag] = [run, TOPICS[turn % TOPICS.length]!, `${name} ${turn}`];
    try {
      const row = [topic, `k${turn % 7}`, tag, phase === "after"];
      await sql.unsafe(`INSERT INTO ${run.app}.source VALUES ($1, $2, $3, $4)`, row);
      writer.inserted[phase]++;
      if (topic !== UNREAD_TOPIC) run.owed.add(tag);
    } catch (error) {
      writer.errors.push(`${phase}: ${(error as { code?: string }).code} ${error}`);
    }
  });
  return writer;
}

/** Carries on after an error, as a web server does. */
function startOldProducer(run: Run, topic: string, way: "plain" | "batch" | "transaction") {
  const client = run.oldClient();
  const producer = client.producer(topic, previous.defineMessage({ version: 1 }));
  const name = `the ${way} producer of ${topic}`;
  const calls: { phase: Run["phase"]; acknowledged: boolean }[] = [];
  let sent = 0;

  function nextMessage(late: boolean) {
    const n = sent++;
    const delay = n % 5 === 4 ? DELAYS_MS[n % 2] : undefined;
    const payload: Payload = { tag: `${name} ${n}`, late, delayed: delay !== undefined };
    return { payload, key: n % 20 === 15 ? STUCK_KEY : `k${n % 7}`, delay };
  }

  run.keepSending(100, async () => {
    const { phase } = run;
    const messages = range(way === "plain" ? 1 : 3).map(() => nextMessage(phase === "after"));
    const { payload, ...options } = messages[0]!;
    const call = way === "plain"
      ? producer.produce(payload, options)
      : way === "batch"
      ? producer.produceBatch(messages)
      : client.transaction((tx) => producer.produceBatch(messages, { tx }));
    const acknowledged = await call.then(() => true, () => false);
    calls.push({ phase, acknowledged });
    if (acknowledged) { for (const { payload } of messages) run.owed.add(payload.tag); }
  });
  return { name, calls };
}

/** Runs a loop on a client of its own, so that whatever is logged is known to be about that loop. */
function startOldLoop(run: Run, name: string, loop: (client: current.Client) => Promise<void>) {
  const errors: string[] = [];
  function log(message: string) {
    if (run.phase !== "before" && !message.startsWith("A handler failed")) errors.push(message);
  }
  loop(run.oldClient({ warn: log, error: log })).catch((error) => errors.push(String(error)));
  return { name, errors };
}

function consume(run: Run, client: current.Client, topic: string, group: typeof GROUPS[number]) {
  const [release, library] = client === run.client ? ["new", current] as const : ["old", previous] as const;
  const Event = library.defineMessage({ version: 1 });
  const handlingOf = ({ id, key, payload }: current.Message) =>
    ({ ...payload as Payload, topic, id, key, release }) as Handling;
  function failSome({ id, key, attempt }: current.Message) {
    if (key === STUCK_KEY ? release === "old" : id % 17 === 0 && attempt === 1) throw new Error("On purpose");
  }

  if (group === "plain") {
    return client.consumer(topic, Event, { ...CONSUMER, group }).consume(async (message) => {
      await sleep(1);
      failSome(message);
      run.handled.push(handlingOf(message));
    });
  }
  return client.consumer(topic, Event, { ...CONSUMER, group, transactional: true }).consume(async (message, { tx }) => {
    await tx.query(
      `INSERT INTO ${run.app}.effect (handling, began_late) VALUES ($1, ${run.phase === "after"})`,
      [JSON.stringify(handlingOf(message))],
    );
    failSome(message);
  });
}

/** Waits until nothing is missing. A slow machine may take any time, but a stall fails, and lists what is left. */
async function untilNone(what: string, missing: () => string[] | Promise<string[]>, stallMs = 30_000) {
  let [fewest, deadline] = [Infinity, 0];
  for (let left; (left = await missing()).length > 0; await sleep(200)) {
    if (left.length < fewest) [fewest, deadline] = [left.length, Date.now() + stallMs];
    assert.ok(Date.now() < deadline, `${left.length} ${what}: ${left.slice(0, 20).join(", ")}`);
  }
}

/** A redelivery may repeat a key's messages, but none is first handled ahead of an earlier one. */
function assertKeyOrder(group: string, handlings: Handling[]) {
  const idsByKey = new Map<string, Set<number>>();
  for (const { topic, key, id } of handlings.filter(({ delayed }) => !delayed)) {
    const where = `${key} of ${topic}`;
    idsByKey.set(where, (idsByKey.get(where) ?? new Set<number>()).add(id));
  }
  for (const [where, ids] of idsByKey) {
    assert.deepEqual([...ids], [...ids].sort((a, b) => a - b), `The ${group} group had the key ${where} out of order`);
  }
}

async function upgradeUnderTraffic(run: Run, migrate: (run: Run) => Promise<unknown>) {
  const writers = range(3).map((index) => startWriter(run, `writer ${index}`));
  const producers = CONSUMED_TOPICS.flatMap((topic) =>
    (["plain", "batch", "transaction"] as const).map((way) => startOldProducer(run, topic, way))
  );
  const places = CONSUMED_TOPICS.flatMap((topic) => GROUPS.map((group) => ({ topic, group })));
  const loops = [
    startOldLoop(run, "upkeep", (client) => client.upkeep.run()),
    ...places.map(({ topic, group }) =>
      startOldLoop(run, `the ${group} consumer of ${topic}`, (client) => consume(run, client, topic, group))
    ),
  ];

  // The previous release is at work: it has removed messages, and each group has a key that waits for a retry.
  await until(async () => ((await run.old.topics.read(UNREAD_TOPIC, { limit: 1 }))[0]?.id ?? 0) > 1);
  for (const { topic, group } of places) {
    await until(async () => (await run.old.retries.list(topic, group)).some(({ key }) => key === STUCK_KEY));
  }
  await until(() => producers.every(({ calls }) => calls.some(({ acknowledged }) => acknowledged)));
  await until(() => writers.every(({ inserted }) => inserted.before > 0));
  assert.deepEqual(loops.flatMap(({ errors }) => errors), []);

  run.phase = "migrating";
  await migrate(run);
  run.phase = "after";

  // These outlive their retention while the only upkeep is that of the previous release.
  const readUnread = async () => (await run.client.topics.read(UNREAD_TOPIC, { limit: 20 })).map(({ id }) => id);
  let expiring: number[] = [];
  await until(async () => (expiring = await readUnread()).length > 0);
  await sleep(RETENTION_MS * 3);
  await run.old.upkeep.runOnce().catch(() => {});
  assert.deepEqual((await readUnread()).slice(0, expiring.length), expiring, "Old upkeep deleted messages");

  await untilNone("old producers still wait for a reply", () => {
    return producers.filter(({ calls }) => !calls.some(({ phase }) => phase === "after")).map(({ name }) => name);
  });
  await untilNone("old loops got no error", () => loops.filter(({ errors }) => !errors.length).map(({ name }) => name));

  // The previous release still runs while this one takes over.
  const failures: unknown[] = [];
  for (const { topic, group } of places) consume(run, run.client, topic, group).catch((error) => failures.push(error));
  await untilNone("writers inserted nothing after the migration", () => {
    return writers.filter(({ inserted }) => inserted.after === 0).map(({ errors }) => `${errors.at(-1)}`);
  });
  await run.stopSending();
  assert.deepEqual(writers.flatMap(({ errors }) => errors), [], "The trigger failed");
  for (const { name, calls } of producers) {
    const accepted = calls.filter(({ phase, acknowledged }) => phase === "after" && acknowledged);
    assert.equal(accepted.length, 0, `After the migration, calls of ${name} were acknowledged`);
  }

  const readGroups = async () => Object.entries({ plain: run.handled, transactional: await run.effects() });
  await untilNone("messages were not handled", async () => {
    assert.deepEqual(failures, []);
    for (const { topic, group } of places) assert.deepEqual(await run.client.deadLetters.list(topic, group), []);
    return (await readGroups()).flatMap(([group, handlings]) => {
      const tags = new Set(handlings.map(({ tag }) => tag));
      return [...run.owed].filter((tag) => !tags.has(tag)).map((tag) => `${tag} by the ${group} group`);
    });
  }, 60_000);
  await run.closeClients();

  for (const [group, handlings] of await readGroups()) {
    assertKeyOrder(group, handlings);
    assert.ok(handlings.some(({ release }) => release === "old"), `The old ${group} consumers never worked`);
    const late = handlings.filter(({ late }) => late);
    assert.deepEqual(late.filter(({ tag }) => !run.owed.has(tag)), [], "A refused message was delivered");
    assert.deepEqual(late.filter(({ release }) => release === "old"), [], "An old consumer got a later message");
  }
  const effects = await run.effects();
  const seen = new Set<string>();
  assert.deepEqual(effects.filter(({ tag }) => seen.size === seen.add(tag).size), [], "An effect happened twice");
  const stale = effects.filter(({ release, beganLate }) => release === "old" && beganLate);
  assert.deepEqual(stale, [], "An old consumer committed an effect that it began after the migration");
}

/** On a busy machine the old processes can keep a migration from its locks. Its error says to call it again. */
async function runMigrate({ client }: Run) {
  const isDone = () =>
    client.migrate().then(() => true, (error) => error.code === "TOPIC_BUSY" ? false : Promise.reject(error));
  await until(isDone, 180_000);
}

/** If it times out, it must have changed nothing. */
async function runScript(run: Run) {
  const { sql, schema } = run;
  await sql.unsafe(current.migrateSql({ schema })).catch(async (error) => {
    if (error.code !== "55P03") throw error;
    const [{ old }] = await sql.unsafe(`SELECT to_regproc('${schema}.probe_r1') IS NOT NULL AS old`);
    assert.ok(old, "The script timed out, but left changes behind");
    await runMigrate(run);
  });
}

const MIGRATIONS: Record<string, (run: Run) => Promise<unknown>> = {
  "migrate()": runMigrate,
  "the script": runScript,
};

describe("the previous release, left running", { skip: skipWithoutServer }, () => {
  for (const [way, migrate] of Object.entries(MIGRATIONS)) {
    it(`gets errors after ${way}, while triggers keep producing and nothing is lost`, async () => {
      const run = await openRun();
      try {
        await upgradeUnderTraffic(run, migrate);
      } finally {
        await Promise.all([run.stopSending(), run.closeClients()]);
      }
    });
  }
});
