// Handlers and schemas that are late, hang or take their time.
import assert from "node:assert/strict";
import { defineMessage, type Handler, type Message } from "pgtopic";
import { fill, type Fixture, gate, onEach, range, sleep, until, V1 } from "../support/fixture.ts";

const options = { group: "g", upkeep: false, pollInterval: 20 } as const;

function asyncType(validate: (value: unknown) => Promise<unknown>) {
  const schema = { "~standard": { version: 1, vendor: "test", validate: (value: unknown) => validate(value) } };
  return defineMessage({ version: 1, schema: schema as never });
}

async function fillKeys({ client }: Fixture, keys: string) {
  await client.topics.register("t");
  await client.producer("t", V1).produceBatch([...keys].map((key, payload) => ({ key, payload })));
}

function handlerFor(runner: string, handle: (message: Message) => unknown): Handler {
  return runner === "batch" ? { batch: (messages) => Promise.all(messages.map(handle)) } : handle;
}

const progress = async ({ client }: Fixture) => (await client.groups.list("t")).map(({ lag, dead }) => [lag, dead])[0];

onEach("a handler that ignores its timeout", (test) => {
  for (const runner of ["each", "batch", "transactional"]) {
    test(`keeps its key until it returns: ${runner}`, async (fixture) => {
      await fillKeys(fixture, "kk");
      const finish = gate();
      const runs: number[] = [];
      const given = { ...options, timeout: 100, batchSize: 1, transactional: runner === "transactional" };
      let signal: AbortSignal | undefined;
      const handle = (id: number, context: { signal: AbortSignal }) =>
        runs.push(id) === 1 && (signal = context.signal, finish.opened);
      const draining = fixture.client.consumer("t", V1, { ...given, retry: { attempts: 1 } }).drain(
        runner === "batch"
          ? { batch: ([{ id }], context) => handle(id, context) }
          : ({ id }, context) => handle(id, context),
      );
      try {
        await until(() => signal?.aborted);
        await sleep(400);
        assert.deepEqual((await fixture.client.consumer("t", V1, options).pull()).messages, []);
        assert.deepEqual(runs, [1]);
      } finally {
        finish.open();
      }
      await draining;
      assert.deepEqual(runs, [1, 2]);
      assert.match((await fixture.client.deadLetters.list("t", "g"))[0].error, /timed out after 100ms/);
    });
  }

  test("keeps its place in flight until stopTimeout", async (fixture) => {
    await fill(fixture, 2);
    const startedAt: number[] = [];
    const given = { ...options, timeout: 50, stopTimeout: 400, limits: { inFlight: 1 }, retry: { attempts: 1 } };
    await fixture.client.consumer("t", V1, given).drain(
      () => (startedAt.push(performance.now()), new Promise(() => {})),
    );
    assert.ok(startedAt[1] - startedAt[0] >= 440, `${startedAt}`);
    assert.deepEqual(await progress(fixture), [0, 2]);
  });
});

onEach("an async schema", (test) => {
  for (const runner of ["each", "batch", "transactional"]) {
    const given = { ...options, transactional: runner === "transactional", retry: { attempts: 2, backoff: 0 } };

    test(`that never settles times out, and fails only its own message: ${runner}`, async (fixture) => {
      await fill(fixture, 3);
      const type = asyncType((value) => value === 1 ? new Promise(() => {}) : Promise.resolve({ value }));
      const seen: number[] = [];
      await fixture.client.consumer("t", type, { ...given, timeout: 500 }).drain(
        handlerFor(runner, ({ id }) => seen.push(id)),
      );
      const [dead, ...others] = await fixture.client.deadLetters.list("t", "g");
      assert.deepEqual([seen.sort(), dead.id, dead.attempt, others], [[1, 3], 2, 2, []]);
      assert.match(dead.error, /timed out after 500ms/);
    });

    test(`that never settles lets the client close, and uses no attempt: ${runner}`, async (fixture) => {
      await fill(fixture, 1);
      const asked = gate();
      const client = fixture.newClient();
      void client.consumer("t", asyncType(() => (asked.open(), new Promise(() => {}))), { ...given, stopTimeout: 10 })
        .consume(handlerFor(runner, () => assert.fail("handled")));
      await asked.opened;
      await client.close();
      const { messages } = await fixture.client.consumer("t", V1, options).pull();
      assert.deepEqual(messages.map(({ attempt }) => attempt), [1]);
    });

    test(`that rejects is retried in its key's order, and only its verdict is permanent: ${runner}`, async (fixture) => {
      await fillKeys(fixture, "kkkk");
      let resets = 1;
      const type = asyncType((value) => {
        if (value === 1 && resets > 0) return Promise.reject(new Error("read ECONNRESET"));
        return Promise.resolve(value === 2 ? { issues: [{ message: "no" }] } : { value });
      });
      const seen: string[] = [];
      await fixture.client.consumer("t", type, { ...given, onError: () => resets-- })
        .drain(handlerFor(runner, ({ id, attempt }) => seen.push(`${id}.${attempt}`)));
      const dead = await fixture.client.deadLetters.list("t", "g");
      assert.deepEqual([seen, dead.map(({ id, attempt }) => [id, attempt])], [["1.1", "2.2", "4.1"], [[3, 1]]]);
    });
  }

  test("that hangs or rejects under pull is retried", async (fixture) => {
    await fill(fixture, 3);
    const replies = [
      () => new Promise(() => {}),
      () => Promise.reject(new Error("no")),
      () => Promise.resolve({ value: 2 }),
    ];
    const type = asyncType((value) => replies[value as number]());
    const { messages } = await fixture.client.consumer("t", type, { ...options, timeout: 100 }).pull();
    assert.deepEqual([messages.map(({ id }) => id), await fixture.client.retries.count("t", "g")], [[3], 2]);
  });
});

onEach("a success after its lease was taken over", (test) => {
  /** Starts a handler on the first message, and lets its lease expire. */
  async function outlive(fixture: Fixture, attempts = 5) {
    const [started, finish] = [gate(), gate()];
    const given = { ...options, lease: "1h", retry: { attempts } } as const;
    const draining = fixture.client.consumer("t", V1, given).drain(() => (started.open(), finish.opened), { max: 1 });
    await started.opened;
    const other = fixture.client.consumer("t", V1, given);
    return {
      other,
      takeOver: () => fixture.advance(7_200_000).then(() => other.pull({ max: 1 })),
      succeed: () => (finish.open(), draining),
    };
  }
  const ids = ({ messages }: { messages: Message[] }) => messages.map(({ id }) => id);

  test("counts while the message waits for a retry, and frees its key", async (fixture) => {
    await fillKeys(fixture, "kk");
    const { other, takeOver, succeed } = await outlive(fixture);
    await other.settle((await takeOver()).lease!, { failed: [{ id: 1, error: "no", retryAfter: "9d" }] });
    assert.equal((await succeed()).handled, 1);
    assert.deepEqual(ids(await other.pull()), [2]);
  });

  test("counts however the next run ends, which keeps the key until then", async (fixture) => {
    await fillKeys(fixture, "kk");
    const { other, takeOver, succeed } = await outlive(fixture);
    await takeOver();
    await succeed();
    assert.deepEqual(ids(await other.pull()), []);
    assert.deepEqual(ids(await takeOver()), [2]);
  });

  test("takes back a death by expiries", async (fixture) => {
    await fill(fixture, 1);
    const { takeOver, succeed } = await outlive(fixture, 1);
    for (const _ of range(3)) await takeOver();
    assert.deepEqual(await progress(fixture), [0, 1]);
    await succeed();
    assert.deepEqual(await progress(fixture), [0, 0]);
  });

  test("does not undo a seek", async (fixture) => {
    await fill(fixture, 1);
    const { takeOver, succeed } = await outlive(fixture);
    await takeOver();
    await fixture.client.groups.seek("t", "g", "earliest");
    for (const _ of range(2)) await takeOver();
    await succeed();
    assert.deepEqual(ids(await takeOver()), [1]);
  });
});

onEach("a blocked event loop", (test) => {
  test("is named in the log, with the lease", async (fixture) => {
    await fill(fixture, 1);
    await fixture.client.consumer("t", V1, { ...options, lease: 500 }).drain(() => {
      for (const end = performance.now() + 600; performance.now() < end;);
    });
    const line = fixture.logs.find(({ message }) => /event loop was blocked.*lease/.test(message));
    assert.deepEqual([line?.level, line?.fields.leaseMs, await progress(fixture)], ["warn", 500, [0, 0]]);
  });
});

onEach("successes that come after their lease was taken over", (test) => {
  test("leave no hole in a key's second run", async (fixture) => {
    await fillKeys(fixture, "kkk");
    const [reached, finish] = [gate(), gate()];
    const slow = fixture.client.consumer("t", V1, { ...options, lease: "1h" })
      .drain({ batch: () => (reached.open(), finish.opened) }, { max: 3 });
    await reached.opened;
    await fixture.advance(2 * 3_600_000);
    const other = fixture.client.consumer("t", V1, options);
    const { lease, messages } = await other.pull({ max: 1 });
    assert.deepEqual(messages.map(({ id }) => id), [1]);
    await other.settle(lease!, { done: [1] });
    finish.open();
    await slow;
    assert.deepEqual((await other.pull()).messages.map(({ id }) => id), [2, 3]);
  });
});
