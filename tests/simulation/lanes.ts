/**
 * Priority and expiry, by docs/jobs.md. The main model follows a group's cursor, which lanes do not. This one knows only
 * what the group owes, and judges each pull by that.
 */
import assert from "node:assert/strict";
import fc from "fast-check";
import { defineMessage, type GroupLimits, type Position, type Priority } from "pgtopic";
import type { Harness } from "pgtopic/testing";
import { Sequence } from "./sequence.ts";

const SECOND = 1000;
const [LEASE, BACKOFF, ATTEMPTS] = [30 * SECOND, 4 * SECOND, 3];
const TYPES = { A: defineMessage({ name: "A", version: 1 }), B: defineMessage({ name: "B", version: 1 }) };
const LANES = { high: 1, normal: 0, low: -1 };
const FLOOD = 150;
const ROLLBACK = new Error("rolled back");

const pick = fc.constantFrom;
const message = fc.record({
  lane: pick("normal", "keyed", "high", "high", "low", "low"),
  tenant: pick(undefined, "t", "u"),
  delay: pick(undefined, undefined, undefined, 5 * SECOND),
  expiresIn: pick(undefined, undefined, SECOND, 8 * SECOND, 40 * SECOND),
});
const limits = pick<GroupLimits<number>[]>({}, {}, { rate: { max: 4, per: 2 * SECOND } }, { inFlight: 3 }, {
  tenant: { inFlight: 2 },
});
const outcomes = fc.array(pick("done", "done", "done", "failed", "released"), { minLength: 1, maxLength: 3 });
const kind = <Kind extends string, Fields>(
  weight: number,
  name: Kind,
  fields: { [F in keyof Fields]: fc.Arbitrary<Fields[F]> },
) => ({
  weight,
  arbitrary: fc.record(fields).map((chosen) => ({ kind: name, ...chosen as Fields })),
});
const command = fc.oneof(
  kind(8, "produce", {
    messages: fc.array(message, { minLength: 1, maxLength: 6 }),
    type: pick("A", "A", "B"),
    how: pick("call", "call", "call", "call", "call", "call", "rollback", "flood"),
  }),
  kind(12, "pull", { max: pick(1, 1, 2, 3, 100), outcomes: fc.option(outcomes, { freq: 4 }) }),
  kind(3, "settle", { outcomes }),
  kind(5, "jump", { ms: pick(SECOND, SECOND, 5 * SECOND, 35 * SECOND) }),
  kind(1, "seek", { idsBack: pick(0, 2, 9, 1000) }),
  kind(1, "limit", { limits }),
  kind(2, "redeclare", {}),
  kind(1, "redrive", {}),
);
const setup = fc.record({ limits, retention: pick(null, 10 * SECOND), partitionSize: pick(1000, 50) });

export const laneScenarios = (steps: number) => new Sequence(setup, command, steps);
type Scenario = ReturnType<typeof laneScenarios> extends fc.Arbitrary<infer Value> ? Value : never;
type Command<Kind> = Extract<Scenario[1], { kind: Kind }>;

interface Owed {
  id: number;
  type: keyof typeof TYPES;
  priority: Priority;
  key: string | undefined;
  tenant: string | undefined;
  isDelayed: boolean;
  firstDueAt: number;
  expiresAt: number;
  /** `perhaps`: after a seek, the docs leave open whether it comes again. */
  state: "owed" | "perhaps" | "leased" | "dead" | "done" | "abandoned";
  /** It is due at some time between these. */
  due: [number, number];
  expiries: number;
}

export class LaneRun {
  readonly #all = new Map<number, Owed>();
  readonly #leases = new Map<string, { messages: Owed[]; expiresAt: number }>();
  /** The time of each delivery. */
  readonly #deliveries: number[] = [];
  #limits: GroupLimits<number> = {};
  #listsB = true;
  /** Until a seek or a new declaration, each expired message is counted exactly once. */
  #countsAreExact = true;

  constructor(readonly harness: Harness<unknown, unknown>) {}

  get #now(): number {
    return this.harness.clock.now().getTime();
  }

  #consumer(listsB = this.#listsB) {
    const retry = { attempts: ATTEMPTS, backoff: BACKOFF, maxBackoff: BACKOFF };
    return this.harness.client.consumer("t", listsB ? [TYPES.A, TYPES.B] : [TYPES.A], {
      group: "g",
      lease: LEASE,
      retry,
    });
  }

  #having(...states: Owed["state"][]): Owed[] {
    return [...this.#all.values()].filter(({ state }) => states.includes(state));
  }

  async play([{ limits, ...topic }, ...commands]: Scenario): Promise<void> {
    await this.harness.client.topics.register("t", topic);
    await this.#consumer().pull();
    await this.limit({ limits });
    for (const each of commands) await this[each.kind](each as never);
    await this.#finish();
  }

  async produce({ messages, type, how }: Command<"produce">): Promise<void> {
    const { client } = this.harness;
    const batch = Array.from({ length: how === "flood" ? FLOOD : messages.length }, (_, index) => {
      const { lane, ...options } = messages[index % messages.length]!;
      const key = lane === "keyed" ? `key-${index % 50}` : undefined;
      return { payload: 0, ...options, key, priority: lane === "keyed" ? "normal" : lane as Priority };
    });
    const producer = client.producer("t", TYPES[type]);
    if (how === "rollback") {
      const work = client.transaction((tx) =>
        producer.produceBatch(batch, { tx }).then(() => Promise.reject(ROLLBACK))
      );
      return await assert.rejects(work, ROLLBACK);
    }
    (await producer.produceBatch(batch)).forEach(({ id }, index) => {
      const { delay = 0, expiresIn = Infinity, ...options } = batch[index]!;
      const at = this.#now + delay;
      const times = { isDelayed: delay > 0, firstDueAt: at, expiresAt: at + expiresIn };
      this.#all.set(id, { id, type, ...options, ...times, state: "owed", due: [at, at], expiries: 0 });
    });
  }

  /** Gives how many messages it had. */
  async pull({ max, outcomes }: Omit<Command<"pull">, "kind">, listsB = this.#listsB): Promise<number> {
    if (this.#leases.size === 8) await this.settle({ outcomes: ["done"] });
    const { lease, messages } = await this.#consumer(listsB).pull({ max });
    const hasSkipped = listsB && !this.#listsB;
    this.#listsB = listsB;
    await this.#takeOverExpired();
    const taken = messages.map(({ id, priority = "normal" }) => {
      const owed = this.#all.get(id)!;
      assert.ok(["owed", "perhaps"].includes(owed.state), `message ${id} was taken while it is ${owed.state}`);
      assert.ok(owed.due[0] <= this.#now, `message ${id} was taken early`);
      assert.ok(owed.expiresAt > this.#now, `message ${id} was taken after it expired`);
      assert.equal(priority, owed.priority);
      this.#deliveries.push(this.#now);
      return Object.assign(owed, { state: "leased" });
    });
    const lanes = taken.map(({ priority }) => LANES[priority]);
    assert.deepEqual(lanes, [...lanes].sort((a, b) => b - a), "a lease must have its higher priorities first");
    assert.ok(this.#having("leased").length <= (this.#limits.inFlight ?? Infinity) || !lease, "over a limit");

    // A message that may be killing its process runs alone, out of turn.
    if (![...taken, ...this.#having("owed")].some(({ expiries }) => expiries >= 2)) {
      const left = this.#free().filter(({ type }) => type === "A" || !hasSkipped);
      const overtaken = left.find(({ priority }) => LANES[priority] > (lanes.at(-1) ?? Infinity));
      assert.ok(!overtaken, `message ${taken.at(-1)?.id} has overtaken message ${overtaken?.id}`);
      assert.ok(
        lease || left.length === 0 || this.#isAtLimit(),
        `the pull is empty, and message ${left[0]?.id} is free`,
      );
    }
    if (lease) this.#leases.set(lease, { messages: taken, expiresAt: this.#now + LEASE });
    if (lease && outcomes) await this.settle({ outcomes }, lease);
    return taken.length;
  }

  /** An expiry may use up a message's attempts. */
  async #takeOverExpired(): Promise<void> {
    for (const [token, { messages, expiresAt }] of this.#leases) {
      if (expiresAt > this.#now) continue;
      this.#leases.delete(token);
      for (const owed of messages) Object.assign(owed, { state: "owed", expiries: owed.expiries + 1 });
      await this.#findDead();
    }
  }

  async #findDead(): Promise<void> {
    for (const { id } of await this.harness.client.deadLetters.list("t", "g", { limit: 10_000 })) {
      this.#all.get(id)!.state = "dead";
    }
  }

  /** The messages that nothing but the group's own limits could hold back. */
  #free(): Owed[] {
    const open = this.#having("owed", "perhaps", "leased");
    const inFlight = (tenant: string) => this.#having("leased").filter((other) => other.tenant === tenant).length;
    return this.#having("owed").filter((owed) =>
      owed.due[1] <= this.#now && owed.expiresAt > this.#now && (owed.type === "A" || this.#listsB) &&
      !(owed.key &&
        open.some((other) =>
          other !== owed && other.key === owed.key && (other.expiresAt > this.#now || other.state === "leased")
        )) &&
      !(owed.tenant && inFlight(owed.tenant) >= (this.#limits.tenant?.inFlight ?? Infinity))
    );
  }

  /** Only deliveries count against a rate, each for up to a 32nd of its period too long. */
  #isAtLimit(): boolean {
    const { rate, inFlight = Infinity } = this.#limits;
    return this.#having("leased").length >= inFlight ||
      (!!rate && this.#deliveries.filter((at) => at + rate.per * 33 / 32 > this.#now).length >= rate.max);
  }

  async settle({ outcomes }: Omit<Command<"settle">, "kind">, token = [...this.#leases.keys()][0]): Promise<void> {
    if (token === undefined) return;
    const { messages } = this.#leases.get(token)!;
    this.#leases.delete(token);
    // A failure would send back the rest of its key, which the main model checks.
    const outcomeOf = ({ key }: Owed, index: number) =>
      key && messages.filter((other) => other.key === key).length > 1 ? "done" : outcomes[index % outcomes.length];
    const [done, failed] = ["done", "failed"].map((wanted) =>
      messages.filter((owed, index) => outcomeOf(owed, index) === wanted)
    );
    await this.#consumer().settle(token, {
      done: done!.map(({ id }) => id),
      failed: failed!.map(({ id }) => ({ id, error: "no" })),
    });
    for (const owed of messages) owed.state = done!.includes(owed) ? "done" : "owed";
    for (const owed of failed!) {
      Object.assign(owed, { due: [this.#now + 0.75 * BACKOFF, this.#now + BACKOFF], expiries: 0 });
    }
    if (failed!.length > 0) await this.#findDead();
  }

  /** The harness runs upkeep whenever its clock moves. */
  async jump({ ms }: { ms: number }): Promise<void> {
    await this.harness.clock.advance(ms);
    const kept = new Set((await this.harness.client.topics.read("t", { limit: 10_000 })).map(({ id }) => id));
    for (const { id, state, expiresAt, type } of this.#all.values()) {
      if (kept.has(id)) continue;
      const isOwed = state === "owed" && expiresAt > this.#now && (type === "A" || this.#listsB);
      assert.ok(
        !isOwed && state !== "leased" && state !== "dead",
        `retention removed message ${id}, which is ${state}`,
      );
      this.#countsAreExact &&= state === "done";
      this.#all.delete(id);
    }
  }

  async seek({ idsBack }: Command<"seek">): Promise<void> {
    const { groups } = this.harness.client;
    const [{ claimed }] = await groups.list("t") as [{ claimed: number }];
    const id = Math.max(1, ([...this.#all.keys()].at(-1) ?? 0) + 1 - idsBack);
    const to: Position = idsBack === 0 ? "latest" : { id };
    const isBack = idsBack > 0 && id <= claimed;
    const isWanted = ({ type }: Owed) => type === "A" || this.#listsB;
    const sure = this.#having("owed", "leased").filter((owed) =>
      owed.id < id && isWanted(owed) && owed.expiresAt > this.#now
    );
    const { abandoned } = await groups.seek("t", "g", to);
    assert.ok(isBack ? abandoned === 0 : abandoned >= sure.length, `${abandoned} are counted as abandoned`);
    this.#leases.clear();
    this.#countsAreExact = false;
    for (const owed of this.#all.values()) {
      const anew = { due: [owed.firstDueAt, owed.firstDueAt], expiries: 0 };
      if (owed.id >= id) Object.assign(owed, { state: "owed", ...anew });
      else if (isBack && owed.isDelayed && owed.priority === "normal" && owed.state !== "owed") {
        Object.assign(owed, { state: "perhaps", due: anew.due });
      } else if (isBack && owed.isDelayed && owed.state === "owed") owed.due[0] = owed.firstDueAt;
      else if (isBack && owed.state === "leased") owed.state = "owed";
      // What the group skipped for its type can still be replayed.
      else if (!isBack && ["owed", "leased", "perhaps"].includes(owed.state)) {
        owed.state = isWanted(owed) ? "abandoned" : "perhaps";
      }
    }
    await this.#findDead();
  }

  async limit({ limits }: { limits: GroupLimits<number> }): Promise<void> {
    await this.harness.client.groups.limit("t", "g", this.#limits = limits);
  }

  /** Drops B if that strands nothing, or lists it again and replays what was skipped. */
  async redeclare(): Promise<void> {
    while (this.#leases.size > 0) await this.settle({ outcomes: ["done"] });
    const stranded = this.#listsB &&
      this.#having("owed").find(({ type, expiresAt }) => type === "B" && expiresAt > this.#now);
    const listsB = !this.#listsB;
    const pull = this.pull({ max: 1, outcomes: ["done"] }, listsB);
    if (stranded) return await assert.rejects(pull, { code: "GROUP_CONFLICT" });
    this.#countsAreExact = false;
    await pull.catch((error) => assert.equal(error.code, "GROUP_CONFLICT", error));
    if (listsB) await this.harness.client.groups.replaySkipped("t", "g");
  }

  async redrive(): Promise<void> {
    if (!this.#listsB) return;
    const dead = this.#having("dead");
    assert.equal(await this.harness.client.deadLetters.redrive("t", "g", { all: true }), dead.length);
    for (const owed of dead) Object.assign(owed, { state: "owed", due: [this.#now, this.#now], expiries: 0 });
  }

  /** Whatever is left arrives or has expired, and the group says which. */
  async #finish(): Promise<void> {
    const { client } = this.harness;
    while (this.#leases.size > 0) await this.settle({ outcomes: ["done"] });
    await this.limit({ limits: {} });
    if (!this.#listsB) await this.redeclare();
    await this.jump({ ms: 5 * SECOND });
    while (await this.pull({ max: 1000, outcomes: ["done"] }) > 0);
    const left = this.#having("owed");
    assert.deepEqual(left.filter(({ expiresAt }) => expiresAt > this.#now), [], "these never arrived");
    const [{ lag, delayed, expired }] = await client.groups.list("t") as [
      { lag: number; delayed: number; expired: number },
    ];
    assert.deepEqual({ lag, delayed }, { lag: 0, delayed: 0 });
    if (this.#countsAreExact) assert.equal(expired, left.length, "the count of expired messages");
    for (const { id, state } of [...left.slice(-6), ...this.#having("done").slice(-6)]) {
      const [{ groups }] = await client.topics.inspect("t", { id }) as [{ groups: [{ state: string }] }];
      assert.equal(groups[0].state === "expired", state === "owed", `message ${id} is shown as ${groups[0].state}`);
    }
  }
}
