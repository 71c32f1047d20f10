/** Plays scenarios until one fails, and then shrinks that one. */
import assert from "node:assert/strict";
import fc from "fast-check";
import type { Database } from "pgtopic";
import { createHarness } from "pgtopic/testing";
import { checkDeadLetters, checkGroups, pull, settle } from "./calls.ts";
import { COMMANDS } from "./commands.ts";
import { checkOutcomes } from "./jobs.ts";
import { IDEMPOTENCY_KEY_TTL } from "./model/log.ts";
import { checkProgress } from "./progress.ts";
import { type GroupName, type Scenario, scenarios } from "./scenario.ts";
import { type State, STATES } from "./states.ts";
import { World } from "./world.ts";

export interface Plan {
  seed: number;
  runs: number;
  /** The most commands in a scenario. */
  steps: number;
  /** From a failure's report: plays just that scenario. */
  path?: string;
  /** After shrinking for this long, it reports the shortest failure so far. */
  shrinkMs: number;
  /** Default: the harness's PGlite. */
  database?: Database;
  onProgress?(line: string): void;
}

export interface Outcome {
  /** How many calls of the API were judged. */
  calls: number;
  reached: Map<State, number>;
  /** The shortest failing sequence that was found, its fault, and how to replay it. */
  failure?: string;
}

const START = "2030-01-01T00:00:00Z";
/** Past every lease, backoff and delay, and every retention. */
const LONG_MS = 2 * 3_600_000;
const KINDS_THAT_CHECK = ["pull", "health"];

/** The last scenario that failed, and so the shortest. */
interface Failure {
  scenario: Scenario;
  /** How many of its commands were started. One more than it has stands for `finish`. */
  played: number;
  trace: string[];
  error: Error;
}

export async function simulate({ seed, runs, steps, path, shrinkMs, database, onProgress }: Plan): Promise<Outcome> {
  const outcome: Outcome = { calls: 0, reached: new Map(STATES.map((state) => [state, 0])) };
  const reach = (state: State): void => void outcome.reached.set(state, outcome.reached.get(state)! + 1);
  let failure: Failure | undefined;
  let playUntil = Infinity;

  const property = fc.asyncProperty(scenarios(steps), async (scenario) => {
    if (performance.now() > playUntil) return true;
    if (failure && beginsAs(scenario, failure)) return false;
    const toEnd = !failure || failure.played > failure.scenario.commands.length;
    const harness = await createHarness({ now: START, database });
    const world = new World(harness, database ?? harness.database, scenario, reach);
    const failed = await play(world, toEnd).finally(() => harness.close());
    outcome.calls += world.trace.length;
    // When the scenario at a path passes, fast-check goes on to all the other ways to shrink its parent.
    if (path !== undefined) playUntil = 0;
    if (!failed) return true;
    if (failed.trace.length !== failure?.trace.length) onProgress?.(`Failed after ${failed.trace.length} calls`);
    if (!failure) playUntil = performance.now() + shrinkMs;
    failure = failed;
    return false;
  });
  const replay = path === undefined ? { numRuns: runs } : { numRuns: 1, path, endOnFailure: true };
  const details = await fc.check(property, { seed, unbiased: true, ...replay });
  if (!details.failed) return outcome;
  if (!failure) throw details.errorInstance;

  const { trace, error } = failure;
  outcome.failure = [
    `The simulation failed after these ${trace.length} calls:\n`,
    ...trace.map((line, index) => `${String(index + 1).padStart(4)}. ${line}`),
    `\n${error instanceof assert.AssertionError ? error.message : error.stack}\n`,
    `Replay it: npm run simulate -- --seed=${seed} --steps=${steps} --path=${details.counterexamplePath}` +
    (database && !database.capabilities?.embedded ? " --postgres" : ""),
  ].join("\n");
  return outcome;
}

/** Such a scenario fails in the same way, and need not be played. */
function beginsAs(scenario: Scenario, { scenario: failed, played }: Failure): boolean {
  const start = ({ commands, ...setup }: Scenario) => JSON.stringify([setup, commands.slice(0, played)]);
  return start(scenario) === start(failed);
}

async function play(world: World, toEnd: boolean): Promise<Failure | undefined> {
  const { client, scenario, trace } = world;
  let played = 0;
  try {
    const settings = { ...scenario.topic, ...scenario.retention, idempotencyKeyTtl: IDEMPOTENCY_KEY_TTL };
    await world.call("topics.register", [settings], () => client.topics.register(world.topic, settings), () => {});
    for (const command of scenario.commands) {
      const calls = trace.length;
      played++;
      await COMMANDS[command.kind](world, command as never);
      if (trace.length > calls && !KINDS_THAT_CHECK.includes(command.kind)) await checkGroups(world);
    }
    played++;
    if (toEnd) await finish(world);
    return undefined;
  } catch (error) {
    return { scenario, played, trace, error: error as Error };
  }
}

/** Once the faults stop, every group gets all that it is owed, the healthy messages in time, and then retention takes all that it may. */
async function finish(world: World): Promise<void> {
  const { retention } = world;
  // Otherwise the wait for retries would excuse the groups from them.
  if (retention.dropUnsettled) await COMMANDS.alter(world, { to: { retention: null, dropUnsettled: false } });
  await COMMANDS.resume(world, {});
  await COMMANDS.jump(world, { ms: LONG_MS });
  for (const [name, { limits: { stated } }] of world.groups) {
    if (Object.keys(stated).length > 0) await COMMANDS.limit(world, { group: name, limits: {} });
    await checkProgress(world, name);
  }
  for (const [name, group] of world.groups) {
    do {
      await discardHolders(world, name);
      for (let held; (held = await pull(world, name, 100));) await settle(world, held, ["done"]);
    } while (group.holders().length > 0);
    assert.deepEqual(group.left().map(({ id }) => id), [], `group ${name} is still owed messages`);
  }
  await checkDeadLetters(world);
  await checkOutcomes(world);
  if (retention.dropUnsettled) await COMMANDS.alter(world, { to: retention });
  await COMMANDS.upkeep(world, {});
  await checkGroups(world);
}

async function discardHolders(world: World, name: GroupName): Promise<void> {
  const group = world.groups.get(name)!;
  const filter = { ids: group.holders().map(({ row }) => row.id) };
  if (filter.ids.length === 0) return;
  const discard = () => world.client.deadLetters.discard(world.topic, name, filter);
  assert.equal(await world.call("deadLetters.discard", [name, filter], discard), group.change("discard", filter));
}
