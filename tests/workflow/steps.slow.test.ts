import assert from "node:assert/strict";
import { it } from "node:test";
import { PermanentError, RetryLater } from "pgtopic";
import { createWorkflows, defineWorkflow, StepError } from "pgtopic/workflow";
import * as v from "valibot";
import { gate, range, rejectsWith, sleep } from "../support/fixture.ts";
import { onEachHarness } from "../support/harnesses.ts";
import { counter, define, fail, HOUR, openRig } from "./rig.ts";

const ONCE = { retry: { attempts: 1 } };

onEachHarness("A workflow's steps", (test) => {
  test("run once, and give what JSON gives back, before a sleep and after it", async (open) => {
    const [calls, seen, keys] = [counter(), [], []];
    const Flow = define("flow", async (input, run) => {
      try {
        const value = await run.step("a/%", calls.of("a", () => ({ at: new Date(0), gone: undefined, list: [input] })));
        seen.push(structuredClone(value));
        value.list.push("changed");
        assert.equal(await run.step("none", ({ idempotencyKey }) => void keys.push(idempotencyKey)), undefined);
        assert.equal(await run.step("null/", ({ idempotencyKey }) => (keys.push(idempotencyKey), null)), null);
        await run.sleep("nap", "1h");
        return [run.id, value];
      } catch (error) {
        return seen.push(error);
      } finally {
        seen.push("finally");
      }
    }, { input: v.pipe(v.string(), v.transform(Number)) });
    const { play, status, settle, harness } = await openRig(open, [Flow]);
    const start = harness.clock.now().getTime();

    const waiting = await play(Flow, "7", { until: "59m" });
    const value = { at: "1970-01-01T00:00:00.000Z", list: [7] };
    assert.deepEqual(waiting, {
      state: "waiting",
      result: undefined,
      error: undefined,
      steps: [
        { name: "a/%", kind: "step", state: "done", attempts: 1, result: value },
        { name: "none", kind: "step", state: "done", attempts: 1 },
        { name: "null/", kind: "step", state: "done", attempts: 1, result: null },
        { name: "nap", kind: "sleep", state: "waiting", until: new Date(start + HOUR) },
      ],
    });
    await settle();
    assert.deepEqual((await status(Flow)).result, ["r", { ...value, list: [7, "changed"] }]);
    assert.deepEqual([seen, calls, keys], [[value, value, "finally"], { a: 1 }, ["flow/r/none", "flow/r/null%2F"]]);
    assert.equal(harness.clock.now().getTime(), start + HOUR);
    assert.deepEqual(await harness.client.topics.warnings("workflows"), []);
  });

  test("are committed before the code after them runs", async (open) => {
    const Flow = define("flow", async (_, run) => {
      await run.step("a", () => 1);
      return (await rig.messages("flow/r")).map(({ name }) => name);
    });
    const rig = await openRig(open, [Flow]);
    assert.deepEqual((await rig.play(Flow)).result, ["started", "running", "step"]);
  });

  test("are retried with backoff, and then throw into the workflow", async (open) => {
    const times = [];
    const Flow = define("flow", async (_, run) => {
      const charge = ({ attempt }) => {
        times.push([attempt, rig.harness.clock.now() - start]);
        throw times.length === 2 ? new RetryLater("1m") : new TypeError("declined");
      };
      try {
        await run.step("charge", charge, { retry: { attempts: 4, backoff: "1s", maxBackoff: "3s" } });
      } catch (error) {
        await run.sleep("replay", 1);
        const refused = await run.step("undo", () => Promise.reject(new PermanentError("no"))).catch((e) => e.message);
        return [error instanceof StepError, error.step, error.message, refused];
      }
    });
    const rig = await openRig(open, [Flow]);
    const start = rig.harness.clock.now();
    const { result, steps } = await rig.play(Flow);
    assert.deepEqual(result, [true, "charge", "TypeError: declined", "no"]);
    assert.deepEqual(times, [[1, 0], [2, 1000], [2, 61_000], [3, 63_000], [4, 66_000]]);
    assert.deepEqual(steps.map(({ attempts }) => attempts), [4, undefined, 1]);
  });

  test("that fail the run are the only ones that a retry runs again", async (open) => {
    const calls = counter();
    let isDown = true;
    const flaky = (name) => calls.of(name, () => isDown ? fail("down") : name);
    const Flow = define("flow", async (_, run) => {
      const optional = await run.step("optional", flaky("optional")).catch(() => "without");
      const slow = calls.of("slow", () => sleep(20).then(() => "slow"));
      return [
        optional,
        ...await Promise.all([run.step("a", flaky("a")), run.step("b", flaky("b")), run.step("c", slow)]),
      ];
    });
    const { play, flows, settle, status } = await openRig(open, [Flow], { group: ONCE });
    const failed = await play(Flow);
    assert.deepEqual([failed.state, failed.error], ["failed", 'Step "a" failed: down']);
    isDown = false;
    assert.deepEqual((await Promise.all([flows.retry(Flow, "r"), flows.retry(Flow, "r")])).sort(), [false, true]);
    assert.equal((await status(Flow)).state, "running");
    await settle();
    assert.deepEqual((await status(Flow)).result, ["without", "a", "b", "slow"]);
    assert.deepEqual(calls, { optional: 1, a: 2, b: 2, slow: 1 });
    assert.equal(await flows.retry(Flow, "r"), false);
  });

  test("run 64 at once, and end in the same order on every replay", async (open) => {
    const [orders, full, later] = [[], gate(), gate()];
    let [running, most] = [0, 0];
    const Flow = define("flow", async (_, run) => {
      const order = [];
      await Promise.all(
        range(70).map(async (n) => {
          await run.step(`page-${n}`, async () => {
            most = Math.max(most, ++running);
            if (running === 64) full.open();
            await full.opened;
            await sleep(n * 7 % 10);
            running--;
          });
          for (let depth = 0; depth < n % 5; depth++) await undefined;
          order.push(n);
        }),
      );
      const slow = run.step("slow", () => later.opened.then(() => "slow"));
      order.push(await Promise.race([slow, run.step("fast", () => "fast")]));
      await run.step("release", later.open);
      await slow;
      orders.push(order);
      await run.sleep("replay", 1);
    });
    await (await openRig(open, [Flow])).play(Flow);
    assert.deepEqual([most, orders.length, orders[0].at(-1), orders[1]], [64, 2, "fast", orders[0]]);
  });

  test("time out, are aborted when the run returns, and are not dropped if they are not awaited", async (open) => {
    const [reasons, calls] = [[], counter()];
    const untilAborted = ({ signal }) =>
      new Promise((resolve) => signal.addEventListener("abort", () => resolve(reasons.push(signal.reason.name))));
    const Flow = define("flow", async (_, run) => {
      const error = await run.step("hangs", untilAborted, { ...ONCE, timeout: 5 }).catch((error) => error.message);
      await Promise.race([run.step("loser", untilAborted), run.step("winner", () => {})]);
      void run.step("forgotten", calls.of("forgotten"));
      return error;
    });
    const { result } = await (await openRig(open, [Flow])).play(Flow);
    assert.equal(result, "TimeoutError: The step timed out after 5ms");
    assert.deepEqual([reasons, calls], [["TimeoutError", "AbortError"], { forgotten: 1 }]);
  });

  test("let other runs have the worker after a while", async (open) => {
    const order = [];
    const Flow = define("flow", async (name, run) => {
      for (const n of range(2)) await run.step(`s${n}`, () => (order.push(name), rig.harness.clock.advance("11s")));
    });
    const rig = await openRig(open, [Flow], { group: { concurrency: 1, lease: "1h" } });
    await rig.flows.start(Flow, "first");
    assert.equal((await rig.play(Flow, "second")).state, "done");
    assert.deepEqual(order, ["first", "second", "first", "second"]);
  });

  test("fail their run with a clear error after a mistake, which no catch sees", async (open) => {
    const Unlisted = define("unlisted", () => {});
    const Strict = define("strict", () => {}, { input: v.number() });
    const mistakes = [
      [/name "a" is used twice/, (run) => run.step("a", () => 1).then(() => run.sleep("a", 1))],
      [/"b" was asked for inside another step/, (run) => run.step("a", () => run.step("b", () => 1))],
      [/"b" was asked for inside/, (run) => run.step("a", () => sleep(5).then(() => run.sleep("b", 1)))],
      [/no signal "toString" in version 1 of workflow "flow"/, (run) => run.waitFor("toString", { timeout: 1 })],
      [/timeout is required/, (run) => run.waitFor("go")],
      [/value of step "a" is not JSON: payload.n: a bigint/, (run) => run.step("a", () => ({ n: 1n }))],
      [/Step "a" cannot be recorded: The payload takes more/, (run) => run.step("a", () => "x".repeat(20_000))],
      [/The result cannot be recorded/, () => "x".repeat(20_000)],
      [/result is not JSON: payload: Map/, () => new Map()],
      [/Invalid step name/, (run) => run.step("", () => 1)],
      [/Invalid step function/, (run) => run.step("a", Promise.resolve(1))],
      [/unknown option "retries"/, (run) => run.step("a", () => 1, { retries: 1 })],
      [/Invalid sleep/, (run) => run.sleep("a", "soon")],
      [/not given version 1 of workflow "unlisted"/, (run) => run.child("a", Unlisted)],
      [/Child "a" cannot be recorded: The input does not fit/, (run) => run.child("a", Strict, "1")],
    ];
    const Flow = define("flow", async (index, run) => {
      try {
        return await mistakes[index][1](run);
      } catch {
        return "caught";
      }
    }, { signals: { go: undefined } });
    const { play } = await openRig(open, [Flow, Strict], { client: { maxPayloadBytes: 16_000 } });
    for (const [index, [pattern]] of mistakes.entries()) {
      const { state, error } = await play(Flow, index, { id: `${index}` });
      assert.equal(state, "failed", `${pattern}`);
      assert.match(error, pattern);
    }
  });

  test("are found by name when the code changes, unless their kind does", async (open) => {
    const calls = counter();
    let names = ["a", "b"];
    const Flow = define("flow", async (_, run) => {
      for (const name of names) await run.step(name, calls.of(name));
      await run.sleep("nap", "1h");
    });
    const { play, settle, status, flows } = await openRig(open, [Flow]);
    await play(Flow, null, { until: 0 });
    names = ["nap"];
    await settle();
    assert.match((await status(Flow)).error, /"nap" was recorded as a sleep, and is now a step/);
    names = ["new", "b"];
    await flows.retry(Flow, "r");
    await settle();
    assert.deepEqual([(await status(Flow)).state, calls], ["done", { a: 1, b: 1, new: 1 }]);
  });

  test("are all that a workflow may wait long for", async (open) => {
    const Flow = define("flow", () => new Promise(() => {}));
    const { error } = await (await openRig(open, [Flow], { group: { timeout: 10 } })).play(Flow);
    assert.match(error, /awaited something that is not a step for 10ms/);
  });
});

it("Bad definitions and options are refused", async () => {
  const body = () => {};
  const Flow = define("flow", body);
  const client = { topic: () => ({ group: body }) };
  for (
    const [call, pattern] of [
      [() => defineWorkflow({ name: "a/b", version: 1 }, body), /no slash/],
      [() => defineWorkflow({ name: "a" }, body), /version is required/],
      [() => defineWorkflow({ name: "a", version: 1 }), /workflow function/],
      [() => define("a", body, { input: {} }), /Standard Schema/],
      [() => define("a", body, { signals: ["go"] }), /for each signal/],
      [() => createWorkflows(undefined, [Flow]), /createClient/],
      [() => createWorkflows(client, Flow), /array/],
      [() => createWorkflows(client, [body]), /defineWorkflow/],
      [() => createWorkflows(client, [Flow, define("flow", body)]), /listed twice/],
      [() => createWorkflows(client, [Flow], { compacted: true }), /unknown option/],
      [() => createWorkflows(client, [Flow]).group({ ordering: "none" }), /unknown option/],
      [() => createWorkflows(client, []).start(Flow), /not given version 1/],
      [() => createWorkflows(client, [Flow]).start(Flow, 1, { id: 7 }), /id must be text/],
      [() => createWorkflows(client, [Flow]).start(Flow, 1, { id: "x".repeat(1020) }), /with its workflow's name/],
      [() => createWorkflows(client, [Flow]).cancel("flow", "r"), /defineWorkflow/],
    ]
  ) await rejectsWith(call, "INVALID_ARGUMENT", pattern);
});
