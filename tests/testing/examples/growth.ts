/** Runs 1,000 tests in one process, and fails if the later ones cost more than the earlier. It needs --expose-gc. */
import assert from "node:assert/strict";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { defineMessage } from "pgtopic";
import { createHarness } from "pgtopic/testing";

const ROUNDS = 5;
const TESTS_PER_ROUND = 200;
const Ping = defineMessage({ version: 1 });

/** Every other test has a table of its own, whose catalog rows have to be cleared away too. */
async function oneTest(index: number) {
  const setup = index % 2 === 0 ? "CREATE TABLE seen (id serial PRIMARY KEY, note text)" : undefined;
  await using harness = await createHarness({ setup });
  await harness.client.topics.register("pings");
  const { id } = await harness.client.producer("pings", Ping).produce({ index });
  const { handled } = await harness.client.consumer("pings", Ping, { group: "g" }).drain(() => {});
  assert.deepEqual({ id, handled }, { id: 1, handled: 1 });
}

async function footprint() {
  await using harness = await createHarness();
  const { rows } = await harness.pglite.query<{ bytes: number }>(
    "SELECT (pg_database_size(current_database()) + (SELECT sum(size) FROM pg_ls_waldir()))::float8 AS bytes",
  );
  // Tests on PGlite can run in microtasks alone, and what waits for the event loop's next turn is no leak.
  await sleep(0);
  // Buffers are released only by the collection after the one that finds them.
  globalThis.gc!();
  globalThis.gc!();
  const { heapUsed, external, rss } = process.memoryUsage();
  return { filesMb: rows[0]!.bytes / 1e6, heapMb: heapUsed / 1e6, buffersMb: external / 1e6, rssMb: rss / 1e6 };
}

async function round() {
  const times = [];
  for (let index = 0; index < TESTS_PER_ROUND; index++) {
    const before = process.cpuUsage();
    await oneTest(index);
    const { user, system } = process.cpuUsage(before);
    times.push((user + system) / 1000);
  }
  times.sort((a, b) => a - b);
  const meanMs = times.reduce((sum, ms) => sum + ms) / times.length;
  // CPU time, and of the quickest tenth, is what other work on the machine disturbs least.
  return { meanMs, quickMs: times[TESTS_PER_ROUND / 10]!, ...await footprint() };
}

const rounds = [];
for (let count = 1; count <= ROUNDS; count++) {
  const figures = await round();
  rounds.push(figures);
  const text = Object.entries(figures).map(([name, value]) => `${name} ${value.toFixed(1)}`).join("  ");
  console.log(`${String(count * TESTS_PER_ROUND).padStart(4)} tests:  ${text}`);
}

// The first round also boots PGlite and compiles its code.
const [early, late] = [rounds[1]!, rounds.at(-1)!];
for (const figure of ["filesMb", "heapMb", "buffersMb"] as const) {
  assert.ok(late[figure] < early[figure] * 1.2, `${figure} grew from ${early[figure]} to ${late[figure]}`);
}
// A busy neighbour can nearly double even CPU time, so the sizes above are the finer check.
const lateMs = Math.min(late.quickMs, rounds.at(-2)!.quickMs);
assert.ok(lateMs < early.quickMs * 2, `The time for a test grew from ${early.quickMs} to ${lateMs} ms`);
assert.ok(!process.getActiveResourcesInfo().includes("Timeout"), "A timer would keep this process alive");
