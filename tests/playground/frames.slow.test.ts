import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, before, describe, it } from "node:test";
import type { PGlite } from "@electric-sql/pglite";
import { createClient, defineMessage, PermanentError } from "pgtopic";
import { pgliteBackend, startPglite } from "../../playground/backend/pglite.ts";
import { isFailure } from "../../playground/failures.ts";
import { play } from "../../playground/play.ts";
import { scenarios } from "../../playground/scenarios.ts";
import type { Stage } from "../../playground/stage.ts";
import type { Frame } from "../../playground/web/picture/frame.ts";
import { markWords } from "../../playground/web/picture/words.ts";
import { Observer } from "../../playground/web/worker/observer.ts";
import { SCHEMA } from "../../playground/web/worker/read-frame.ts";
import { pgliteSnapshot } from "../../tools/pglite-snapshot.mjs";

const Note = defineMessage({ version: 1 });

let pglite: PGlite;
before(async () => {
  pglite = await startPglite({ loadDataDir: new Blob([await readFile(await pgliteSnapshot())]) });
});
after(() => pglite?.close());

/** Plays as the page's worker does. `steps` has the frame that each step ends with, which is compared with `inspect`. */
async function watch(body: (stage: Stage) => Promise<unknown>) {
  await pglite.exec(`DROP SCHEMA IF EXISTS ${SCHEMA} CASCADE`);
  const [frames, steps, failures]: [Frame[], Frame[], unknown[]] = [[], [], []];
  const backend = pgliteBackend(pglite, { onWait: () => observer.afterStatement() });
  const observer: Observer = new Observer(backend, (entry) => entry.kind === "frame" && frames.push(entry.frame));
  const inspector = createClient(backend.database, { schema: SCHEMA });
  let hasBegun = false;

  async function endStep() {
    const frame = frames.at(-1)!;
    steps.push(frame);
    for (const topic of frame.outdated ? [] : frame.topics) {
      for (const { id, gone } of topic.rows.slice(-8)) {
        const [message] = await inspector.topics.inspect(topic.name, { id });
        assert.equal(message === undefined, gone !== undefined);
        for (const { group, description } of message?.groups ?? []) {
          assert.equal(topic.groups.find(({ name }) => name === group)!.standings[id].description, description);
        }
      }
    }
  }
  await play({ default: body }, {
    backend: observer.backend,
    schema: SCHEMA,
    onStart: () => observer.start(),
    emit: (event) => isFailure(event) && failures.push(event),
    async beforeStep() {
      await observer.catchUp();
      if (hasBegun) await endStep();
      hasBegun = true;
    },
  });
  await observer.takeFrame();
  await endStep();
  await inspector.close();
  assert.deepEqual(failures, []);
  return { frames, steps, last: frames.at(-1)! };
}

async function watchScenario(number: string) {
  const watched = await watch(scenarios.get(number)!.default);
  assert.ok(!watched.frames.some(({ outdated }) => outdated));
  return watched;
}

function marks({ topics: [{ rows, groups }] }: Frame, group = groups[0].name) {
  const { standings } = groups.find(({ name }) => name === group)!;
  return rows.map((row) => markWords(standings[row.id], row).join(" ").trim());
}

async function notes({ client }: Stage, count: number) {
  await client.topics.register("notes");
  const producer = client.producer("notes", Note);
  await producer.produceBatch(Array.from({ length: count }, (_, payload) => ({ payload })));
  return { producer, reader: client.consumer("notes", Note, { group: "reader", onError() {} }) };
}

const DONE = "✓ handled";

describe("the frames of a scenario", () => {
  it("17: a schedule's next tick", async () => {
    const { steps, last } = await watchScenario("17");
    const [{ inMs }] = steps[0].schedules;
    assert.ok(inMs! > 0 && inMs! <= 3_600_000);
    assert.deepEqual(steps.map(({ schedules }) => schedules[0].paused), [false, false, false, true, false]);
    assert.deepEqual(marks(last), Array(4).fill(DONE));
  });

  it("23: delayed and replaced messages", async () => {
    const { steps, last } = await watchScenario("23");
    assert.deepEqual(marks(steps[0]), ["delayed due in 1h", "delayed due in 1h"]);
    assert.deepEqual(marks(steps[1]), ["cancelled", "delayed due in 20m", "delayed due in 1h"]);
    assert.deepEqual(steps[1].topics[0].rows.map(({ dueInMs }) => dueInMs), [1_200_000, 1_200_000, 3_600_000]);
    assert.deepEqual(marks(last, "audit"), ["cancelled", "cancelled", DONE]);
  });

  it("25: each key's last id", async () => {
    const { last } = await watchScenario("25");
    assert.deepEqual(last.topics[0].rows.map(({ head }) => head), [3, 4, 3, 4]);
    assert.deepEqual(marks(last), ["skipped for its type", "skipped for its type", DONE, DONE]);
    assert.deepEqual(last.topics[0].runs, []);
  });

  it("26: erased messages are not handled, and keep nothing of their content", async () => {
    const { steps, last } = await watchScenario("26");
    assert.deepEqual(marks(steps[1], "billing"), ["✗ dead", DONE, "waits its key is held"]);
    assert.deepEqual(marks(steps[2], "shipping"), ["gone", "leased", "gone"]);
    assert.deepEqual(marks(last, "billing"), ["gone", DONE, "gone"]);
    assert.deepEqual(last.topics[0].rows.map(({ gone }) => gone), ["erased", undefined, "erased"]);
    assert.doesNotMatch(JSON.stringify(last), /ada/);
  });

  it("27: a low message behind the cursor is unread, and a high one beyond it handled", async () => {
    const { steps } = await watchScenario("27");
    assert.deepEqual(marks(steps[1]), ["unread", "unread", "unread", DONE, "unread", DONE]);
  });

  it("28: expired messages", async () => {
    const { steps, last } = await watchScenario("28");
    assert.deepEqual(marks(steps[0]), [DONE, "unread", "unread", "unread"]);
    assert.deepEqual(marks(last), [DONE, "expired", "expired", "expired", DONE]);
  });

  it("29: a result, for as long as it is kept", async () => {
    const { steps, last } = await watchScenario("29");
    assert.deepEqual(marks(steps[1]), [`${DONE} result kept`, "✗ dead"]);
    assert.deepEqual(marks(last), [DONE, "discarded"]);
  });

  it("30: a cancel for one group", async () => {
    const { last } = await watchScenario("30");
    assert.deepEqual(marks(last, "writer"), ["cancelled for this group", "cancelled for this group", DONE]);
    assert.deepEqual(marks(last, "audit"), Array(3).fill(DONE));
  });

  it("31: runs with their steps", async () => {
    const { steps } = await watchScenario("31");
    const states = steps.map(({ topics }) => topics[0].runs.map(({ state }) => state).join());
    assert.deepEqual(states, ["running,running", "waiting,waiting", "done,waiting", "done,done"]);
    assert.deepEqual(steps[1].topics[0].runs[0], {
      key: "checkout/ada",
      state: "waiting",
      steps: [{ name: "reserve", state: "done" }, { name: "approved#1", state: "waiting" }],
    });
  });

  it("11: what was handled stays so when it is superseded and removed", async () => {
    const { last } = await watchScenario("11");
    assert.deepEqual(marks(last), [...Array(3).fill(DONE), ...Array(5).fill("skipped it is v2")]);
  });
});

describe("a frame", () => {
  it("shows what a seek abandons, whether it was leased, retrying, delayed or unread", async () => {
    const { steps } = await watch(async (stage) => {
      const { producer, reader } = await notes(stage, 4);
      await stage.step("Seek to the end");
      await producer.produce("later", { delay: "1h" });
      const { lease } = await reader.pull({ max: 3 });
      await reader.settle(lease!, { done: [1], failed: [{ id: 2, error: "" }, { id: 3, error: "", permanent: true }] });
      await reader.pull();
      await producer.produce("unread");
      await stage.client.groups.seek("notes", "reader", "latest");
      await stage.step("Seek back");
      await stage.client.groups.seek("notes", "reader", "earliest");
    });
    const abandoned = "abandoned by a seek";
    assert.deepEqual(marks(steps[0]), [DONE, abandoned, "✗ dead", abandoned, abandoned, abandoned]);
    assert.deepEqual(marks(steps[1]), [...Array(4).fill("unread"), "delayed due in 1h", "unread"]);
  });

  it("shows what became of messages while no frames were taken", async () => {
    const { frames, last } = await watch(async (stage) => {
      const { producer, reader } = await notes(stage, 1);
      for (let n = 2; n <= 600; n++) await producer.produce(n);
      await reader.drain(({ id }) => id === 600 && Promise.reject(new PermanentError("No")));
      await stage.client.deadLetters.discard("notes", "reader", { all: true });
    });
    assert.ok(frames.length < 100);
    assert.deepEqual(marks(last), [...Array(39).fill(DONE), "discarded"]);
    assert.equal(last.topics[0].earlierRows, 560);
  });

  it("tells a superseded message that was skipped from one that was handled, or says that it cannot", async () => {
    const { steps } = await watch(async ({ client, step, sql }) => {
      await client.topics.register("prices", { compacted: true });
      const prices = client.kv("prices", Note);
      const drain = () => client.consumer("prices", Note, { group: "cache" }).drain(() => {});
      const write = async (key: string) => {
        for (const value of [1, 2]) await prices.set(key, value);
        await drain();
        await prices.set(key, 3);
      };
      await step("Watched");
      await write("tea");
      await step("Not watched");
      for (let n = 0; n < 500; n++) await sql("SELECT 1");
      await write("jam");
    });
    assert.deepEqual(marks(steps[0]), ["skipped superseded", DONE, "unread"]);
    assert.deepEqual(marks(steps[1]).slice(3), ["handled or skipped", "handled or skipped", "unread"]);
  });

  it("names the locks on names that no topic has had", async () => {
    const names = ["fresh", `a "b", \\c's {d}`];
    const { frames, last } = await watch(async ({ client, newClient, connect, locks, check }) => {
      await client.topics.register("orders");
      for (const [index, to] of names.entries()) {
        const from = names[index - 1] ?? "orders";
        const connection = connect(`renames ${index}`);
        const paused = connection.pauseAtNextLock();
        const renamed = newClient({}, connection).topics.rename(from, to);
        const resume = await paused;
        check("The first lock", [from, to].includes((await locks())[0].name), true);
        resume();
        await renamed;
      }
      await newClient({}, connect("registers")).topics.register("other");
    });
    const held = last.lockers.map(({ locks }) => locks.map(({ name }) => name).sort());
    assert.deepEqual(held, [["fresh", "orders"], names.toSorted(), ["other"]]);
    const ever = frames.flatMap(({ lockers }) => lockers.flatMap(({ locks }) => locks.map(({ name }) => name)));
    assert.deepEqual(new Set(ever), new Set(["orders", "other", ...names]));
  });

  it("ends a wait for a commit when the transaction rolls back", async () => {
    const { steps } = await watch(async (stage) => {
      const { producer, reader } = await notes(stage, 1);
      await stage.step("Open");
      const open = await stage.openTransaction((tx) => producer.produce(2, { tx }));
      await producer.produce(3);
      await reader.drain(() => {});
      await stage.step("Roll back");
      await open.rollback();
    });
    assert.deepEqual(steps.map(({ topics: [{ producing, groups }] }) => [producing, groups[0].atGap]), [
      [true, true],
      [false, false],
    ]);
  });

  it("keeps a table's digits, and says when the tables cannot be read", async () => {
    const { last } = await watch(async (stage) => {
      await notes(stage, 1);
      await stage.sql(`CREATE TABLE ${SCHEMA}.big AS SELECT 9007199254740993 AS t`);
      await stage.sql(`DROP TABLE ${SCHEMA}.message_log_1 CASCADE`);
    });
    assert.deepEqual([last.tables[0].rows, last.outdated], [[[["t", "9007199254740993"]]], true]);
  });
});
