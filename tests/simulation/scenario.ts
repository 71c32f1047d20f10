/** Generates scenarios as plain data. The first choice everywhere is the simplest, which is what a failure shrinks to. */
import fc from "fast-check";
import type { Outcome } from "./model/group.ts";
import { Sequence } from "./sequence.ts";

const SECOND = 1000;
const HOUR = 3600 * SECOND;

type Value<Generated> = Generated extends fc.Arbitrary<infer Inner> ? Inner : never;

/** A value that is listed twice is twice as likely. */
const pick = fc.constantFrom;
const rarely = pick(false, false, false, false, false, true);
const group = pick("a", "a", "a", "a", "a", "b", "b", "c");
/** Chooses among things that exist only at run time, by the remainder. */
const which = fc.nat(11);

const message = fc.record({
  key: pick(undefined, "k", "k", "k", "l", "l", "m"),
  routingKey: pick(undefined, "x", "x.y", "x.y", "z.y"),
  payload: pick(...Array<"good">(9).fill("good"), "null", "null", "bad"),
  due: pick(...Array<undefined>(10).fill(undefined), { delay: SECOND }, { delay: 30 * SECOND }, { at: 10 * SECOND }, {
    at: -SECOND,
  }),
  idempotencyKey: pick(...Array<undefined>(8).fill(undefined), "i", "j"),
  rank: pick(0, 0, 0, 0, 1, -1),
});

const declaration = fc.record({
  versions: pick([1, 2], [1, 2], [1, 2], [1], [1], [2]),
  bindings: pick(["#"], ["#"], ["#"], ["#"], ["x.#"], ["*.y", "x"]),
});

const position = fc.oneof(
  pick("earliest", "latest"),
  fc.record({ idsBack: fc.integer({ min: -2, max: 8 }) }),
  fc.record({ msBack: pick(0, SECOND, 20 * SECOND) }),
);

const retention = fc.record({
  retention: pick(null, SECOND, 10 * SECOND, 10 * SECOND, 60 * SECOND),
  dropUnsettled: pick(false, false, false, true),
});

const outcome = pick<Outcome[]>("done", "done", "done", "failed", "failed", "permanent", "unlisted", {
  retryAfter: 10 * SECOND,
});
/** They are dealt out to a lease's messages in turn. */
const outcomes = fc.array(outcome, { minLength: 1, maxLength: 4 });
const max = pick(100, 100, 1, 2, 3, 5);

const COMMANDS = {
  produce: {
    messages: fc.array(message, { minLength: 1, maxLength: 5 }),
    version: pick(1, 1, 2),
    how: pick("call", "call", "call", "commit", "rollback"),
    /** Repeats the messages past the width of a claim's scan, where the partitions are large enough. */
    flood: pick(...Array<boolean>(15).fill(false), true),
  },
  pull: { group, max },
  /** A pull that is settled at once. */
  handle: { group, max, outcomes },
  /** A pull that is never settled, after which time passes until its lease has expired, once or several times. */
  crash: { group, max, times: pick(1, 1, 2, 4) },
  settle: { lease: which, outcomes, stranger: rarely },
  extend: { lease: which },
  /** A call with a lease that has ended, or that is another group's. */
  stale: { lease: which, call: pick("settle", "settle", "extend"), outcomes, foreign: rarely },
  jump: { ms: pick(SECOND, SECOND, 1, 749, 900, 2 * SECOND, 9999, 10 * SECOND, 10 * SECOND, 60 * SECOND, 25 * HOUR) },
  upkeep: {},
  alter: { to: retention },
  seek: { group, position },
  pause: { group },
  resume: {},
  deadLetters: {
    how: pick("redrive", "redrive", "redrive", "discard"),
    only: pick("all", "id", "limit"),
    which,
  },
  /** A pull by a consumer with other versions or bindings. */
  redeclare: { group, max, declaration },
  deleteGroup: { group },
  rename: {},
  health: {},
};

export type Kind = keyof typeof COMMANDS;
export type CommandOf<K extends Kind> = { [Field in keyof typeof COMMANDS[K]]: Value<typeof COMMANDS[K][Field]> };
export type Command = { [K in Kind]: { kind: K } & CommandOf<K> }[Kind];
export type Place = Value<typeof position>;

const USUAL: Partial<Record<Kind, number>> = { produce: 8, pull: 5, handle: 6, settle: 4, jump: 4, deadLetters: 2 };

/** Deep states need the same few commands many times, so each scenario leans one way. Other commands weigh 1. */
const LEANINGS: Partial<Record<Kind, number>>[] = [
  { stale: 2, resume: 2 },
  { pull: 10, handle: 10, settle: 8, deadLetters: 6, seek: 0, deleteGroup: 0, pause: 0, redeclare: 0 },
  { crash: 5, stale: 5, extend: 3, pull: 8, deleteGroup: 0, pause: 0 },
  { jump: 8, upkeep: 5, alter: 2, handle: 10, seek: 2, pause: 0 },
  { redeclare: 8, handle: 10, pull: 1, deadLetters: 5, health: 2, deleteGroup: 0, pause: 0 },
];

function command(leaning: Partial<Record<Kind, number>>): fc.Arbitrary<Command> {
  const weighted = (Object.keys(COMMANDS) as Kind[]).map((kind) => ({
    arbitrary: fc.record({ kind: fc.constant(kind), ...COMMANDS[kind] }) as fc.Arbitrary<Command>,
    weight: leaning[kind] ?? USUAL[kind] ?? 1,
  }));
  return fc.oneof(...weighted);
}

const consumer = fc.record({
  declaration,
  start: fc.oneof({ arbitrary: pick("earliest"), weight: 5 }, { arbitrary: position, weight: 1 }),
  settings: fc.record({
    ordering: pick("key", "key", "key", "none"),
    tombstones: pick(true, true, false),
    lease: pick(10 * SECOND, 30 * SECOND),
    retry: fc.record({
      attempts: pick(2, 1, 3, 5),
      backoff: pick(SECOND, 10 * SECOND, 0),
      maxBackoff: pick(HOUR, 1500),
    }),
  }),
});

const setup = fc.record({
  groups: fc.record({ c: consumer, b: consumer, a: consumer }),
  retention,
  topic: fc.record({
    deliveryLog: pick("failures", "all", "off"),
    partitionSize: pick(1000, 1000, 20, 5, 2),
    compacted: pick(false, false, true),
  }),
});

export type Scenario = Value<typeof setup> & { commands: Command[] };

export function scenarios(steps: number): fc.Arbitrary<Scenario> {
  return fc.oneof(
    ...LEANINGS.map((leaning) =>
      new Sequence(setup, command(leaning), steps).map(([chosen, ...commands]) => ({ ...chosen, commands }))
    ),
  );
}

export type GroupName = keyof Scenario["groups"];
