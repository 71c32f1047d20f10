/** One run's database and its model, side by side. */
import assert from "node:assert/strict";
import { inspect } from "node:util";
import * as v from "valibot";
import {
  AnyMessage,
  type Client,
  type Consumer,
  createClient,
  type Database,
  defineMessage,
  type Position,
  type Producer,
} from "pgtopic";
import type { Harness } from "pgtopic/testing";
import type { Declaration, Group } from "./model/group.ts";
import { Log } from "./model/log.ts";
import type { Retention } from "./model/retention.ts";
import { type Type, typeOf, TYPES } from "./model/types.ts";
import type { GroupName, Place, Scenario } from "./scenario.ts";
import type { Reach } from "./states.ts";

/** A pull that never returns would starve every timer on PGlite, so it is caught by counting. */
const MAX_STATEMENTS_IN_A_CALL = 2000;
const POSITIVE = v.pipe(v.number(), v.minValue(1));

/** A lease that a pull once gave. */
export interface Held {
  token: string;
  /** Stands for the random token in a trace. */
  label: string;
  group: GroupName;
  ids: number[];
  consumer: Consumer<unknown>;
}

export class World {
  readonly client: Client<unknown>;
  readonly log: Log;
  readonly groups = new Map<GroupName, Group>();
  readonly held: Held[] = [];
  /** The consumers that have made a claim, and so have stated their limits. */
  readonly started = new Set<Consumer<unknown>>();
  /** The calls so far, as a failure prints them. */
  readonly trace: string[] = [];
  topic = "topic";
  retention: Retention;
  /** The last payload, each of which is used once. */
  serial = 0;
  readonly #producers = new Map<Type, Producer>();
  readonly #consumers = new Map<string, { consumer: Consumer<unknown>; topic: string }>();
  #statements = 0;

  constructor(
    readonly harness: Harness<unknown, unknown>,
    database: Database<unknown>,
    readonly scenario: Scenario,
    readonly reach: Reach,
  ) {
    const { schema, clock } = harness;
    const query: typeof database.query = (text, params) => {
      assert.ok(++this.#statements <= MAX_STATEMENTS_IN_A_CALL, "the call does not end");
      return database.query(text, params);
    };
    this.client = createClient({ ...database, query }, { schema, logger: {} });
    this.log = new Log(scenario.topic.compacted, clock.now().getTime(), reach);
    this.log.indexKeys = scenario.topic.indexKeys;
    this.retention = scenario.retention;
  }

  /** Makes a call of the public API, and writes it into the trace with what `brief` makes of its result. */
  async call<Result>(
    name: string,
    args: unknown[],
    work: () => Promise<Result>,
    brief: (result: Result) => unknown = (result) => result,
  ): Promise<Result> {
    this.#statements = 0;
    const line = this.trace.push(`${name}(${args.map(show).join(", ")})`) - 1;
    try {
      const result = await work();
      const shown = brief(result);
      if (shown !== undefined) this.trace[line] += ` → ${show(shown)}`;
      return result;
    } catch (error) {
      this.trace[line] += ` → ${(error as { code?: string }).code ?? error}`;
      throw error;
    }
  }

  /** A compacted topic holds one name, so there a type keeps only its version. */
  type(type: Type): Type {
    const { topic, compactedName } = this.scenario;
    return topic.compacted ? typeOf({ ...TYPES[type], name: compactedName }) : type;
  }

  declaration({ types, bindings }: Declaration): Declaration {
    if (types === "any" || !this.log.compacted) return { types, bindings };
    return { types: [...new Set(types.map((type) => this.type(type)))].sort(), bindings };
  }

  /** Producers and consumers are kept, so they meet renames under the name that they were made with. */
  producer(type: Type): Producer {
    if (!this.#producers.has(type)) this.#producers.set(type, this.client.producer(this.topic, define(type)));
    return this.#producers.get(type)!;
  }

  consumer(group: GroupName, { types, bindings }: Declaration, start: Position): Consumer<unknown> {
    const id = JSON.stringify([group, types, bindings]);
    if (!this.#consumers.has(id) || !this.groups.has(group)) {
      const { settings, limits } = this.scenario.groups[group];
      const options = { ...settings, limits, group, bindings, start };
      const consumer = (types === "any" ? this.client.consumer(this.topic, AnyMessage, options) : this.client.consumer(
        this.topic,
        types.map((type) => define(type, POSITIVE)),
        options,
      )) as Consumer<unknown>;
      this.#consumers.set(id, { consumer, topic: this.topic });
    }
    const { consumer, topic } = this.#consumers.get(id)!;
    if (topic !== this.topic) this.reach("a consumer carries on through a rename");
    return consumer;
  }

  position(place: Place): Position {
    if (typeof place === "string") return place;
    if ("msBack" in place) return { time: new Date(this.log.now - place.msBack) };
    return { id: Math.max(1, this.log.drawn - place.idsBack) };
  }

  isOpen({ group, token }: Held): boolean {
    return this.groups.get(group)?.leases.has(token) ?? false;
  }
}

export function define(type: Type, schema: v.GenericSchema = v.unknown()) {
  const { name, version } = TYPES[type];
  return defineMessage({ name: name ?? undefined, version, schema });
}

/** On one line, and without the fields that are undefined. */
function show(value: unknown): string {
  return inspect(JSON.parse(JSON.stringify(value)), {
    depth: 5,
    breakLength: Infinity,
    compact: true,
    maxArrayLength: 12,
  });
}
