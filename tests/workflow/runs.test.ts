import assert from "node:assert/strict";
import { createWorkflows } from "pgtopic/workflow";
import * as v from "valibot";
import { gate, range, rejectsWith } from "../support/fixture.ts";
import { onEachHarness } from "../support/harnesses.ts";
import { counter, define, fail, HOUR, openRig } from "./rig.ts";

const Approval = define("approval", async (count, run) => {
  const got = [];
  while (got.length < count) got.push(await run.waitFor("approved", { timeout: "3d" }) ?? "timeout");
  return got;
}, { input: v.number(), signals: { approved: v.pipe(v.string(), v.trim()) } });

onEachHarness("A run", (test) => {
  test("starts once, also in a transaction, where it can be signalled too", async (open) => {
    const { flows, harness: { client }, settle, status } = await openRig(open, [Approval]);
    const both = async (tx) => {
      assert.deepEqual(await flows.start(Approval, 1, { id: "r", tx }), { id: "r", duplicate: false });
      assert.deepEqual(await flows.start(Approval, 2, { id: "r", tx }), { id: "r", duplicate: true });
      await flows.signal(Approval, "r", "approved", " yes ", { tx });
    };
    await assert.rejects(client.transaction((tx) => both(tx).then(() => fail("undo"))), /undo/);
    for (const call of [status, flows.cancel, flows.retry, (...args) => flows.signal(...args, "approved", "")]) {
      await rejectsWith(call(Approval, "r"), "RUN_NOT_FOUND", /Workflow "approval" has no run "r"/);
    }
    await client.transaction(both);
    await settle();
    assert.deepEqual((await status(Approval)).result, ["yes"]);

    const racers = await Promise.all(range(5).map(() => flows.start(Approval, 0, { id: "raced" })));
    assert.equal(racers.filter(({ duplicate }) => !duplicate).length, 1);
    assert.notEqual((await flows.start(Approval, 0)).id, (await flows.start(Approval, 0)).id);
    await rejectsWith(flows.start(Approval, "1"), "INVALID_PAYLOAD", /input does not fit/);
    await rejectsWith(flows.signal(Approval, "raced", "approved", 1), "INVALID_PAYLOAD", /signal "approved"/);
    await rejectsWith(flows.signal(Approval, "raced", "aproved", ""), "INVALID_ARGUMENT", /signals are: "approved"/);
    assert.equal(await flows.signal(Approval, "r", "approved", "late"), false);
  });

  test("takes signals in order, and decides a race with the timeout by when the signal was stored", async (open) => {
    const { flows, harness, play, settle, status } = await openRig(open, [Approval]);
    await flows.start(Approval, 5, { id: "r" });
    for (const early of ["a", "a", "b"]) {
      await flows.signal(Approval, "r", "approved", early, { idempotencyKey: early });
    }
    await settle(0);
    await harness.clock.advance("71h");
    await flows.signal(Approval, "r", "approved", "in time");
    await harness.clock.advance("2h");
    await settle(0);
    await harness.clock.advance("73h");
    await flows.signal(Approval, "r", "approved", "late");
    const before = harness.clock.now();
    await settle();
    assert.deepEqual((await status(Approval)).result, ["a", "b", "in time", "timeout", "late"]);
    assert.deepEqual(harness.clock.now(), before);
    assert.deepEqual((await play(Approval, 1, { id: "alone" })).result, ["timeout"]);
  });

  test("is failed by a signal that does not fit, which a retry takes if it fits now and else passes over", async (open) => {
    let least = 5;
    const Flow = define("flow", async (_, run) => [
      await run.waitFor("go", { timeout: "1d" }),
      await run.sleep("replay", "1h").then(() => "slept"),
      await run.waitFor("go", { timeout: "1d" }),
    ], { signals: { go: v.pipe(v.number(), v.check((n) => n >= least)) } });
    const { flows, play, settle, status } = await openRig(open, [Flow]);
    async function sendUnchecked(...values) {
      least = 0;
      for (const value of values) await flows.signal(Flow, "r", "go", value);
      least = 5;
    }
    async function retry(until) {
      assert.equal(await flows.retry(Flow, "r"), true);
      await settle(until);
      return await status(Flow);
    }
    await play(Flow, null, { until: 0 });
    await sendUnchecked(1, 2);
    await settle(0);
    assert.match((await status(Flow)).error, /signal "go" does not fit/);
    assert.equal((await retry(0)).state, "failed");
    assert.equal((await retry(0)).state, "waiting");

    await sendUnchecked(7, 3);
    await settle();
    assert.equal((await status(Flow)).state, "failed");
    least = 0;
    assert.deepEqual((await retry()).result, [7, "slept", 3]);
  });

  test("gives waits that ended while no worker ran in the order of their times, and leaves no timer", async (open) => {
    const Flow = define("flow", (_, run) =>
      Promise.race([
        run.waitFor("go", { timeout: "9h" }),
        run.sleep("long", "2h").then(() => "long"),
        run.sleep("short", "1h").then(() => "short"),
      ]));
    const { flows, harness, play, settle, status } = await openRig(open, [Flow]);
    await play(Flow, null, { until: 0 });
    await harness.clock.advance("3h");
    await flows.signal(Flow, "r", "go");
    await play(Flow, null, { id: "quick", until: 0 });
    await flows.signal(Flow, "quick", "go");
    const before = harness.clock.now();
    await settle();
    assert.deepEqual([(await status(Flow)).result, (await status(Flow, "quick")).result], ["short", null]);
    assert.deepEqual(harness.clock.now(), before);
  });

  test("notices a signal or a cancel that comes while a step is being recorded", async (open) => {
    const [calls, events] = [counter(), []];
    const Flow = define("flow", async (_, run) => {
      try {
        await run.step("a", calls.of("a", () => rig.flows.signal(Flow, "r", "go", 7)));
        events.push(await run.waitFor("go", { timeout: 0 }));
        await run.step("b", () => rig.flows.cancel(Flow, "r"));
      } finally {
        events.push("finally");
      }
    });
    const rig = await openRig(open, [Flow]);
    assert.deepEqual([(await rig.play(Flow)).state, calls, events], ["cancelled", { a: 1 }, [7]]);
    assert.deepEqual([await rig.flows.cancel(Flow, "r"), await rig.flows.retry(Flow, "r")], [false, false]);
  });

  test("learns how its children end, and a retry resumes the one that failed", async (open) => {
    const calls = counter();
    let isDown = true;
    const Page = define("page", async (n, run) => {
      await run.step("fetch", calls.of("fetch"));
      return run.step("render", () => n === 2 && isDown ? fail("no ink") : n * 10, { retry: { attempts: 1 } });
    });
    const Book = define("book", (_, run) => Promise.all(range(3).map((n) => run.child(`page-${n}`, Page, n))));
    const { flows, play, settle, status } = await openRig(open, [Book, Page]);
    const { error, steps } = await play(Book);
    assert.equal(error, 'Step "page-2" failed: Step "render" failed: no ink');
    assert.equal((await status(Page, steps[2].childId)).state, "failed");
    await flows.retry(Book, "r");
    await settle();
    assert.equal((await status(Book)).error, error);
    isDown = false;
    await flows.retry(Book, "r");
    await settle();
    assert.deepEqual([(await status(Book)).result, calls], [[0, 10, 20], { fetch: 3 }]);

    await flows.start(Page, 9, { id: "book/taken/page-0" });
    assert.match((await play(Book, null, { id: "taken" })).error, /Another run has the child's key/);
  });

  test("that is cancelled cancels its children and theirs, and a cancelled child throws", async (open) => {
    const Tree = define("tree", (depth, run) => depth === 0 ? run.sleep("nap", "1h") : run.child("c", Tree, depth - 1));
    const { flows, harness, play, settle, status } = await openRig(open, [Tree]);
    const before = harness.clock.now();
    await play(Tree, 2, { until: 0 });
    await play(Tree, 1, { id: "other", until: 0 });
    assert.equal(await flows.cancel(Tree, "r"), true);
    await flows.cancel(Tree, "tree/other/c");
    await settle();
    for (const id of ["r", "tree/r/c", "tree/tree/r/c/c"]) assert.equal((await status(Tree, id)).state, "cancelled");
    await flows.retry(Tree, "other");
    await settle();
    assert.equal((await status(Tree, "other")).error, 'Step "c" failed: The child was cancelled');
    assert.deepEqual(harness.clock.now(), before);
  });

  test("keeps its version, and waits visibly while no worker lists that", async (open) => {
    const version = (version) => define("flow", (_, run) => run.sleep("nap", "1h").then(() => version), { version });
    const [V1, V2] = [version(1), version(2)];
    const { flows, harness, play, settle, status } = await openRig(open, [V1, V2]);
    await play(V1, null, { until: 0 });
    await flows.start(V2, null, { id: "new" });
    const newer = harness.client.worker([createWorkflows(harness.client, [V2]).group()]);
    await harness.runUntilIdle(newer, { until: HOUR + 2000 });
    const { state, error } = await status(V2);
    assert.deepEqual([state, error], ["waiting", 'The worker does not list version 1 of workflow "flow"']);
    assert.match((await harness.client.retries.list("workflows", "workflows"))[0].error, /does not list version 1/);
    await settle();
    assert.deepEqual([(await status(V2)).result, (await status(V2, "new")).result], [1, 2]);
  });

  test("outlives the retention while it or its child sleeps, and then goes whole", async (open) => {
    const calls = counter();
    const Child = define("child", (_, run) => run.sleep("long", "70d"));
    const Flow = define("flow", async (_, run) => {
      await run.step("a", calls.of("a"));
      await run.sleep("nap", "10d");
      await run.child("c", Child);
    });
    const { harness, play, settle, status, messages } = await openRig(open, [Flow, Child], { retention: "1d" });
    await play(Flow, null, { until: "5d" });
    for (const until of ["10d", "20d", "40d", undefined]) await settle(until);
    assert.deepEqual([(await status(Flow)).state, calls], ["done", { a: 1 }]);
    await harness.clock.advance("40d");
    await harness.clock.advance("1d");
    assert.deepEqual(await messages("flow/r"), []);
    assert.equal((await play(Flow)).state, "done");
  });

  test("is closed to a worker that has lost its lease, and stops when it is erased", async (open) => {
    const [entered, thaw, taken, finish] = range(4).map(gate);
    const events = [];
    const on = (worker, enter, leave) =>
      define("flow", async (_, run) => {
        const value = await run.step("a", () => (enter.open(), leave.opened.then(() => worker)));
        events.push(value);
        if (run.id === "erased") {
          await run.step("b", () => harness.client.topics.erase("workflows", { key: "flow/erased" }));
        }
        return value;
      });
    const [Stale, Fresh] = [on("stale", entered, thaw), on("fresh", taken, finish)];
    const { flows, harness, worker, status, messages } = await openRig(open, [Stale], { group: { lease: "1h" } });
    await flows.start(Stale, null, { id: "r" });
    const stop = new AbortController();
    const stale = worker.drain({ signal: stop.signal });
    await entered.opened;
    stop.abort();
    await harness.clock.advance(2 * HOUR);
    const other = harness.client.worker([createWorkflows(harness.client, [Fresh]).group()]);
    const fresh = harness.runUntilIdle(other);
    await taken.opened;
    thaw.open();
    await stale;
    finish.open();
    await fresh;
    assert.deepEqual([(await status(Stale)).result, events], ["fresh", ["fresh"]]);

    await flows.start(Stale, null, { id: "erased" });
    await harness.runUntilIdle(other);
    assert.deepEqual(await messages("flow/erased"), []);
  });

  test("is loaded once for many signals that came together, and not at all if it is new", async (open) => {
    const harness = await open();
    let loads = 0;
    const topic = (definition) => {
      const own = harness.client.topic(definition);
      return { ...own, load: (...args) => (loads++, own.load(...args)) };
    };
    const flows = createWorkflows(harness.client, [Approval]);
    const worker = harness.client.worker([createWorkflows({ ...harness.client, topic }, [Approval]).group()]);
    await flows.register();
    await flows.start(Approval, 11, { id: "r" });
    await worker.drain();
    assert.equal(loads, 0);
    await Promise.all(range(10).map(() => flows.signal(Approval, "r", "approved", "")));
    await worker.drain();
    assert.equal(loads, 1);
  });

  test("ends the same when every message is delivered twice", async (open) => {
    const calls = counter();
    const Child = define("child", (_, run) => run.step("b", calls.of("b")));
    const Flow = define("flow", async (_, run) => {
      await run.sleep("nap", "1h");
      return [await run.step("a", calls.of("a")), await run.child("c", Child)];
    });
    const { flows, harness, worker, status } = await openRig(open, [Flow, Child]);
    await flows.start(Flow, null, { id: "r" });
    await harness.runUntilIdle(worker, { twice: true });
    assert.deepEqual([(await status(Flow)).result, calls], [["a", "b"], { a: 1, b: 1 }]);
  });
});
