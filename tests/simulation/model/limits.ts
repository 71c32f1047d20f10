/**
 * A group's limits, by docs/flow-control.md. They must never be exceeded, and may hold a message back only while one is
 * reached. A rate may count a delivery for a 32nd of its period too long, so those are two different questions.
 */
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import type { GroupLimits } from "pgtopic";
import type { Log, Row } from "./log.ts";

export type Stated = GroupLimits<number>;
/** A tenant's name, or `GROUP` for the limits of the whole group. */
type Scope = string | typeof GROUP;
export const GROUP = Symbol("the group");

/** Deliveries that were leased under a rate. */
interface Charge {
  scope: Scope;
  at: number;
  count: number;
  /** It counts for at least this long: the shortest period that the rate has had since. */
  period: number;
  /** It counts for at most this much longer than the present period. */
  slack: number;
}

export class Limits {
  stated: Stated = {};
  /** Whether it has ever had tenant limits. The turns outlast them, until no tenant waits. */
  tookTurns = false;
  #declared: string | undefined;
  readonly #charges: Charge[] = [];

  constructor(readonly log: Log, readonly leased: () => Row[]) {}

  /** What the code last stated, while an operator has set others. */
  get overridden(): Stated | undefined {
    const declared = JSON.parse(this.#declared ?? "{}");
    return isDeepStrictEqual(declared, JSON.parse(JSON.stringify(this.stated))) ? undefined : declared;
  }

  declare(limits: Stated): void {
    if (JSON.stringify(limits) !== this.#declared) {
      this.set(
        JSON.stringify(limits) === "{}" ? {} : redeclared(this.stated, JSON.parse(this.#declared ?? "{}"), limits),
      );
    }
    this.#declared = JSON.stringify(limits);
  }

  set(limits: Stated): void {
    this.stated = limits;
    this.tookTurns ||= limits.tenant !== undefined;
    for (const charge of this.#charges) {
      const per = this.#of(charge.scope)?.rate?.per ?? 0;
      charge.period = Math.min(charge.period, per);
      charge.slack += per / 32;
    }
  }

  /** Call it with the rows that a pull leased, once its lease is recorded. */
  charge(rows: Row[]): void {
    for (const scope of new Set(rows.flatMap(scopesOf))) {
      const { rate, inFlight = Infinity } = this.#of(scope) ?? {};
      const whose = scope === GROUP ? "the group" : `tenant ${scope}`;
      const flying = within(scope, this.leased());
      // A pull may lease nothing but invalid payloads, which are not in flight afterwards.
      const added = within(scope, this.leased().filter((row) => rows.includes(row)));
      assert.ok(added === 0 || flying <= inFlight, `over a limit: ${whose} has ${flying} in flight, of ${inFlight}`);
      if (!rate) continue;
      this.#add(scope, within(scope, rows), rate.per);
      const used = this.#used(scope, ({ period }) => period);
      assert.ok(used <= rate.max, `over a limit: ${whose} had ${used} deliveries in ${rate.per} ms, of ${rate.max}`);
    }
  }

  /** What a tenant has used of its rate is stored under its name, and so is erased with it. */
  erase(tenant: string): void {
    for (const charge of this.#charges) if (charge.scope === tenant) charge.period = 0;
  }

  /** For a pull that may have counted these rows against a rate, any number of times, without delivering them. */
  chargeUnseen(rows: Row[]): void {
    for (const scope of new Set(rows.flatMap(scopesOf))) this.#add(scope, Infinity, 0);
  }

  /** The limits that may allow no more. */
  mayBeReached(scope: Scope | null): ("rate" | "inFlight")[] {
    if (scope === null) return [];
    const { rate, inFlight = Infinity } = this.#of(scope) ?? {};
    return [
      ...rate && this.#used(scope, ({ slack }) => rate.per + slack) >= rate.max ? ["rate" as const] : [],
      ...within(scope, this.leased()) >= inFlight ? ["inFlight" as const] : [],
    ];
  }

  #of(scope: Scope) {
    return scope === GROUP ? this.stated : this.stated.tenant;
  }

  #add(scope: Scope, count: number, period: number): void {
    const rate = this.#of(scope)?.rate;
    if (rate) this.#charges.push({ scope, at: this.log.now, count, period, slack: rate.per / 32 });
  }

  #used(scope: Scope, lasts: (charge: Charge) => number): number {
    return this.#charges.filter((charge) => charge.scope === scope && charge.at + lasts(charge) > this.log.now)
      .reduce((sum, { count }) => sum + count, 0);
  }
}

function redeclared(current: Stated = {}, old: Stated = {}, next: Stated): Stated {
  const merged = (["rate", "inFlight", "tenant"] as const).map((name) => {
    if (isDeepStrictEqual(old[name], next[name])) return [name, current[name]];
    return [name, name === "tenant" && next.tenant ? redeclared(current.tenant, old.tenant, next.tenant) : next[name]];
  });
  return Object.fromEntries(merged.filter(([, value]) => value !== undefined));
}

/** A message with no tenant has the group's limits alone. */
function scopesOf({ tenant }: Row): Scope[] {
  return tenant === null ? [GROUP] : [GROUP, tenant];
}

function within(scope: Scope, rows: Row[]): number {
  return rows.filter(({ tenant }) => scope === GROUP || tenant === scope).length;
}
