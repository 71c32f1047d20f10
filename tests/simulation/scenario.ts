/** Generates scenarios as plain data. The first choice everywhere is the simplest, which is what a failure shrinks to. */
import fc from "fast-check";
import type { Declaration, Outcome } from "./model/group.ts";
import type { Stated } from "./model/limits.ts";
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
  tenant: pick(undefined, "t", "t", "t", "u", "u"),
  payload: pick(...Array<"good">(9).fill("good"), "null", "null", "bad"),
  due: pick(...Array<undefined>(8).fill(undefined), { delay: SECOND }, { delay: 30 * SECOND }, { at: 10 * SECOND }, {
    at: -SECOND,
  }),
  /** Counts only with a key and a time. */
  replace: pick(false, true),
  /** Counts only with `replace`. */
  maxDelay: pick(undefined, 2 * SECOND, 20 * SECOND, 20 * SECOND),
  idempotencyKey: pick(...Array<undefined>(8).fill(undefined), "i", "j"),
  rank: pick(0, 0, 0, 0, 1, -1),
});

const declaration = fc.record({
  types: pick<Declaration["types"][]>(
    ["v1", "v2"],
    ["v1", "v2", "A1", "A2"],
    ["v1", "v2", "A1", "A2"],
    ["v1", "A1"],
    ["v1"],
    ["v2", "A1", "A2"],
    ["A1"],
    "any",
  ),
  bindings: pick(["#"], ["#"], ["#"], ["#"], ["x.#"], ["*.y", "x"]),
});

const rate = pick(undefined, { max: 1, per: SECOND }, { max: 2, per: 10 * SECOND }, { max: 5, per: 10 * SECOND });
const groupLimits = pick<Stated[]>(
  {},
  { rate: { max: 3, per: 10 * SECOND } },
  {},
  { inFlight: 1 },
  { inFlight: 4 },
  { rate: { max: 2, per: SECOND } },
  { rate: { max: 6, per: 10 * SECOND }, inFlight: 3 },
);
const tenantLimits = fc.record({ rate, inFlight: pick(undefined, 1, 2) });
/** As `groups.list` shows them: with no field that is undefined. */
const limits = fc.tuple(groupLimits, fc.oneof(pick(undefined), tenantLimits, tenantLimits))
  .map(([own, tenant]): Stated => JSON.parse(JSON.stringify({ ...own, tenant })));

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
const max = pick(100, 100, 1, 1, 2, 3, 5);
const how = pick("call", "call", "call", "commit", "rollback");

const COMMANDS = {
  produce: {
    messages: fc.array(message, { minLength: 1, maxLength: 5 }),
    type: pick("v1", "v1", "v1", "v2", "A1", "A2"),
    how,
    /** Repeats the messages past the width of a claim's scan, where that is cheap. */
    flood: pick(...Array<boolean>(15).fill(false), true),
  },
  /** Aims at a message that was produced with a delay, which may be due or cancelled by now. */
  cancel: { by: pick("id", "key", "key and name"), which, how },
  /** Concurrent appends to one key. On a topic without indexKeys it is left out. */
  append: {
    key: pick("k", "k", "l", "m"),
    racers: fc.array(fc.record({ expects: pick("last", "last", "last", "first", "none"), count: pick(1, 2) }), {
      minLength: 1,
      maxLength: 3,
    }),
    how,
  },
  erase: { by: pick("ids", "ids", "key", "tenant"), which, dryRun: rarely },
  cancelForGroup: { group, by: pick("id", "id", "key"), which },
  /** Asks each group about every message. */
  waitFor: {},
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
  limit: { group, limits },
  deadLetters: {
    how: pick("redrive", "redrive", "redrive", "discard"),
    only: pick("all", "id", "limit"),
    which,
  },
  /** A pull by a consumer with other types or bindings. */
  redeclare: { group, max, declaration },
  replaySkipped: { group },
  deleteGroup: { group },
  rename: {},
  health: {},
};

export type Kind = keyof typeof COMMANDS;
export type CommandOf<K extends Kind> = { [Field in keyof typeof COMMANDS[K]]: Value<typeof COMMANDS[K][Field]> };
export type Command = { [K in Kind]: { kind: K } & CommandOf<K> }[Kind];
export type Place = Value<typeof position>;

const USUAL: Partial<Record<Kind, number>> = {
  produce: 8,
  pull: 5,
  handle: 6,
  settle: 4,
  jump: 4,
  deadLetters: 2,
  waitFor: 2,
  limit: 0,
  append: 3,
};

/** Deep states need the same few commands many times, so each scenario leans one way. Other commands weigh 1. */
const LEANINGS: Partial<Record<Kind, number>>[] = [
  { stale: 2, resume: 2, limit: 1 },
  { pull: 10, handle: 10, settle: 8, deadLetters: 6, seek: 0, deleteGroup: 0, pause: 0, redeclare: 0 },
  { crash: 5, stale: 5, extend: 3, pull: 8, deleteGroup: 0, pause: 0 },
  { jump: 8, upkeep: 5, alter: 2, handle: 10, seek: 2, pause: 0 },
  { redeclare: 8, replaySkipped: 6, handle: 10, pull: 1, deadLetters: 5, health: 2, deleteGroup: 0, pause: 0 },
  { limit: 3, produce: 10, pull: 10, handle: 12, cancel: 2, deleteGroup: 0, pause: 0, redeclare: 0 },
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
  limits: fc.oneof({ arbitrary: pick(undefined), weight: 3 }, { arbitrary: limits, weight: 1 }),
  settings: fc.record({
    order: pick(
      { ordering: "key", onDead: "continue" },
      { ordering: "key", onDead: "continue" },
      { ordering: "key", onDead: "hold" },
      { ordering: "none", onDead: "continue" },
    ),
    tombstones: pick(true, true, false),
    keepsResults: pick(true, false),
    lease: pick(10 * SECOND, 30 * SECOND),
    retry: fc.record({
      attempts: pick(2, 1, 3, 5),
      backoff: pick(SECOND, 10 * SECOND, 0),
      maxBackoff: pick(HOUR, 1500),
    }),
  }).map(({ order, keepsResults, ...rest }) => ({
    ...order,
    ...rest,
    results: keepsResults && { keepFor: 1000 * 24 * HOUR },
  })),
});

const setup = fc.record({
  groups: fc.record({ c: consumer, b: consumer, a: consumer }),
  retention,
  compactedName: pick(null, "A"),
  topic: fc.record({
    deliveryLog: pick("failures", "all", "off"),
    partitionSize: pick(1000, 1000, 20, 5, 2),
    keys: pick("plain", "plain", "compacted", "compacted", "indexed", "indexed"),
  }).map(({ keys, ...rest }) => ({ ...rest, compacted: keys === "compacted", indexKeys: keys === "indexed" })),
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
