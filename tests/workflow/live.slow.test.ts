import assert from "node:assert/strict";
import { createRemoteClient } from "pgtopic/remote";
import { createWorkflows } from "pgtopic/workflow";
import { serving } from "../http/serving.ts";
import { gate, onEach, range, rejectsWith, sleep, until } from "../support/fixture.ts";
import { counter, define } from "./rig.ts";

/** A worker on one client, and a caller on another. */
async function serve(fixture, workflows, options) {
  const [local, flows] = [fixture.client, fixture.newClient()].map((client) => createWorkflows(client, workflows));
  await flows.register();
  const stop = new AbortController();
  const running = fixture.client.worker([local.group(options)]).run({ signal: stop.signal });
  return { local, flows, stop: () => (stop.abort(), running) };
}

const untilAborted = (signal) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

onEach("Workflows in real time", (test) => {
  test("wake those who wait for them, in the worker's process and in another", async (fixture) => {
    const Child = define("child", (n, run) => run.step("double", () => n * 2));
    const Flow = define("flow", async (n, run) => {
      const [doubled] = await Promise.all([run.child("c", Child, n), run.sleep("nap", 20)]);
      return doubled + await run.waitFor("add", { timeout: "1h" });
    });
    const { local, flows } = await serve(fixture, [Flow, Child]);
    await Promise.all(
      range(40).map(async (n) => {
        const caller = n % 2 ? local : flows;
        const { id } = await caller.start(Flow, n);
        const waiting = caller.waitFor(Flow, id, { timeout: "1m" });
        await sleep(n);
        await caller.signal(Flow, id, "add", 1);
        assert.equal((await waiting).result, 2 * n + 1);
      }),
    );

    await flows.start(Flow, 1, { id: "r" });
    assert.match((await flows.waitFor(Flow, "r", { timeout: 50 })).state, /running|waiting/);
    await assert.rejects(flows.waitFor(Flow, "r", { signal: AbortSignal.timeout(20) }), { name: "TimeoutError" });
    const closed = rejectsWith(flows.waitFor(Flow, "r"), "CLIENT_CLOSED");
    await fixture.close();
    await closed;
  });

  test("are started, signalled and awaited through a remote client", async (fixture) => {
    const Flow = define("flow", (_, run) => run.waitFor("go", { timeout: "1h" }));
    await serve(fixture, [Flow]);
    const { router } = serving(fixture.newClient());
    const remote = createRemoteClient({ url: "http://localhost", token: "all", fetch: router.request });
    const flows = createWorkflows(remote, [Flow]);
    const { id } = await flows.start(Flow, null);
    const waiting = flows.waitFor(Flow, id);
    await flows.signal(Flow, id, "go", 7);
    assert.equal((await waiting).result, 7);
    for (const call of [flows.register, flows.group]) await rejectsWith(call, "INVALID_ARGUMENT", /remote/);
    await remote.close();
  });

  test("see a signal, a timer, a child and a cancel while a long step runs", async (fixture) => {
    const [events, aborted] = [[], gate()];
    const Child = define("child", () => "child");
    const Flow = define("flow", async (_, run) => {
      const long = run.step("long", ({ signal }) => untilAborted(signal).finally(aborted.open));
      await run.sleep("nap", 10);
      events.push(await run.child("c", Child));
      events.push(await run.waitFor("go", { timeout: "1h" }));
      await long.finally(() => events.push("finally"));
    });
    const { flows, stop } = await serve(fixture, [Flow, Child]);
    await flows.start(Flow, null, { id: "r" });
    await until(() => events.length === 1);
    await flows.signal(Flow, "r", "go", "signal");
    await until(() => events.length === 2);
    await flows.cancel(Flow, "r");
    await aborted.opened;
    await stop();
    assert.deepEqual(events, ["child", "signal"]);
  });

  test("use no attempt of a step that a stopping worker aborts", async (fixture) => {
    const [calls, entered] = [counter(), gate()];
    const Flow = define("flow", async (_, run) => {
      await run.step("a", calls.of("a"));
      const b = ({ signal, attempt }) => calls.b > 1 ? attempt : (entered.open(), untilAborted(signal));
      return run.step("b", calls.of("b", b), { retry: { attempts: 1 } });
    });
    const { flows, stop } = await serve(fixture, [Flow], { stopTimeout: 0 });
    await flows.start(Flow, null, { id: "r" });
    await entered.opened;
    await stop();
    await serve(fixture, [Flow]);
    assert.deepEqual([(await flows.waitFor(Flow, "r")).result, calls], [1, { a: 1, b: 2 }]);
  });

  test("fail once their history is too large, and can still be read", async (fixture) => {
    const Flow = define("flow", async (_, run) => {
      for (let n = 0;; n++) await run.step(`s${n}`, () => "x".repeat(1_000_000));
    });
    const { flows } = await serve(fixture, [Flow]);
    await flows.start(Flow, null, { id: "r" });
    const { error, steps } = await flows.waitFor(Flow, "r", { timeout: "2m" });
    assert.match(error, /Step "s16" cannot be recorded: The run's history would pass its limit/);
    assert.equal(steps.length, 16);
  });

  test("fail a run that keeps killing its workers", async (fixture) => {
    const Flow = define("flow", () => "survived");
    const flows = createWorkflows(fixture.client, [Flow]);
    const group = flows.group();
    await flows.register();
    await flows.start(Flow, null, { id: "r" });
    for (let hours = 0, attempt = 0; attempt < 10; hours++) {
      assert.ok(hours < 40);
      attempt = (await group.consumer.pull()).messages[0]?.attempt ?? attempt;
      await fixture.advance(3_600_000);
    }
    const worker = fixture.client.worker([group]);
    const status = () => worker.drain().then(() => flows.waitFor(Flow, "r", { timeout: 0 }));
    await until(async () => (await fixture.advance(3_600_000), (await status()).state === "failed"));
    assert.match((await status()).error, /Workers crashed in the run/);
    await flows.retry(Flow, "r");
    assert.equal((await status()).result, "survived");
  });
});
