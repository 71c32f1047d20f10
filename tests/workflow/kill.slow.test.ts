import assert from "node:assert/strict";
import process from "node:process";
import { RetryLater } from "pgtopic";
import { createWorkflows } from "pgtopic/workflow";
import { gate, sleep } from "../support/fixture.ts";
import { onEachHarness } from "../support/harnesses.ts";
import { define, fail } from "./rig.ts";

const SEED = Number(process.env.FUZZ_SEED ?? 1);

function generator(seed: number) {
  return (below: number) => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0, Math.floor(seed / 2 ** 32 * below));
}

/** `act(key, step, value)` is the body of each step. */
function defineFlows(act) {
  const Child = define("child", async (n, run) => {
    await run.sleep("nap", "1h");
    return run.step("double", () => act(`child/${run.id}`, "double", n * 2));
  });
  const Main = define("main", async (_, run) => {
    const step = (name, value) => run.step(name, () => act(`main/${run.id}`, name, value));
    const parts = await Promise.all([step("a", 1), step("b", 2), step("c", 3)]);
    const retried = await run.step("flaky", ({ attempt }) => attempt > 1 ? attempt : fail("once"));
    const [signal, silence, doubled] = await Promise.all([
      run.waitFor("go", { timeout: "3d" }),
      run.waitFor("never", { timeout: "2d" }),
      run.child("child", Child, parts[2]),
    ]);
    return step("sum", { parts, retried, signal, silence: silence ?? "timeout", doubled });
  });
  return [Main, Child];
}

/**
 * A worker that passes a point before and after each statement and step. From point `dieAt` on, nothing of it goes on
 * until `thaw`, and its messages come again as they would after its leases had expired.
 */
function mortalWorker(client, { dieAt = Infinity, onPoint = () => {}, onStep = async () => {} }) {
  const [died, thawed, stop, handlers] = [gate(), gate(), new AbortController(), []];
  let points = 0;
  async function point() {
    onPoint(points);
    if (points++ < dieAt) return;
    stop.abort();
    died.open();
    await thawed.opened;
  }
  const mortal = (call) => async (...args) => (await point(), await call(...args).finally(point));
  const expiring = (handler) => (message, context) => {
    handlers.push(handler(message, context));
    return Promise.race([handlers.at(-1), died.opened.then(() => Promise.reject(new RetryLater("30s")))]);
  };
  const workflows = defineFlows(mortal((key, step, value) => onStep(key, step).then(() => value)));
  const flows = createWorkflows({
    topics: { cancel: mortal(client.topics.cancel) },
    topic(definition) {
      const topic = client.topic(definition);
      return {
        ...Object.fromEntries(["load", "append", "produce"].map((name) => [name, mortal(topic[name])])),
        group: (name, options, byName) =>
          topic.group(name, options, Object.fromEntries(Object.entries(byName).map(([n, h]) => [n, expiring(h)]))),
      };
    },
  }, workflows);
  return {
    worker: client.worker([flows.group()]),
    signal: stop.signal,
    thaw: () => (thawed.open(), Promise.allSettled(handlers)),
  };
}

onEachHarness(`A worker that dies at any point, with seed ${SEED}`, (test, server) => {
  async function atEveryPoint(open, play) {
    const harness = await open();
    const [Main, Child] = defineFlows();
    const flows = createWorkflows(harness.client, [Main, Child]);
    await flows.register();
    const read = (key) => harness.client.topics.read("workflows", { key });
    let dieAt = 0;
    for (let hasDied = true; hasDied; dieAt++) {
      const [id, random, again] = [`${dieAt}`, generator(SEED * 1000 + dieAt), []];
      const onStep = async (key, step) => {
        if ((await read(key)).some(({ name, payload }) => name === "step" && payload.step === step)) again.push(step);
        await sleep(random(3));
      };
      // It comes back to life at some point of its successor's work, or after that.
      const thawAt = random(40);
      const first = mortalWorker(harness.client, {
        dieAt,
        onStep: async (...args) => first.signal.aborted || await onStep(...args),
      });
      const second = mortalWorker(harness.client, { onStep, onPoint: (n) => n === thawAt && void first.thaw() });
      /** Runs for that long, or to the end. */
      const work = async (ms = Infinity) => {
        const end = harness.clock.now().getTime() + ms;
        while (!first.signal.aborted) {
          const { nextDueAt } = await first.worker.drain({ signal: first.signal });
          if (first.signal.aborted) break;
          if (!nextDueAt || nextDueAt > end) return;
          await harness.clock.advanceTo(nextDueAt);
        }
        await harness.runUntilIdle(second.worker, ms === Infinity ? {} : { until: new Date(end) });
      };
      await flows.start(Main, null, { id });
      const status = (workflow, id) => flows.waitFor(workflow, id, { timeout: 0 }).catch(() => ({}));
      const finish = async () => (await work(), await first.thaw(), await work());
      await play({ flows, Main, Child, id, random, work, finish, status });
      hasDied = first.signal.aborted;

      assert.deepEqual(again, [], `Recorded steps ran again after point ${id}`);
      for (const key of [`main/${id}`, `child/main/${id}/child`]) {
        const once = (await read(key)).filter(({ name }) => ["started", "step", "ended"].includes(name))
          .map(({ name, payload }) => `${name} ${payload.step}`);
        assert.deepEqual(once, [...new Set(once)], `Something was recorded twice after point ${id}`);
      }
    }
    return dieAt;
  }

  test("changes no result, and no recorded step runs again", async (open) => {
    const points = await atEveryPoint(open, async ({ flows, Main, id, random, work, finish, status }) => {
      if (random(2)) await work(random(2) * 7_200_000 + 10_000);
      await flows.signal(Main, id, "go", "yes");
      await finish();
      const expected = { parts: [1, 2, 3], retried: 2, signal: "yes", silence: "timeout", doubled: 6 };
      assert.deepEqual((await status(Main, id)).result, expected, `After point ${id}`);
    });
    assert.ok(points > 50, `It has only ${points} points`);
  });

  if (!server) return;
  test("leaves no child of a cancelled run alive", async (open) => {
    await atEveryPoint(open, async ({ flows, Main, Child, id, work, finish, status }) => {
      await work(10_000);
      await flows.cancel(Main, id);
      await finish();
      const { state, steps } = await status(Main, id);
      const child = steps.some(({ kind }) => kind === "child") ? "cancelled" : undefined;
      assert.deepEqual(
        [state, (await status(Child, `main/${id}/child`)).state],
        ["cancelled", child],
        `After point ${id}`,
      );
    });
  });
});
