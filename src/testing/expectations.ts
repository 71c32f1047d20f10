import * as v from "valibot";
import type { Client } from "../client.ts";
import type { DeadLetter } from "../groups/failed-messages.ts";
import { check } from "../model/check.ts";
import type { StoredMessage } from "../model/message.ts";
import { integer, options } from "../util/checks.ts";
import { counted, quote } from "../util/text.ts";
import { HarnessError } from "./errors.ts";
import { compare, type DeadLetterPattern, type MessagePattern } from "./pattern.ts";
import { show, showMessage } from "./show.ts";

export interface ExpectOptions {
  /** Exactly this many messages must match. Default: at least one. */
  count?: number;
}

/** Each looks at what has been committed. A topic or group that does not exist is an error, never a pass. */
export interface Expectations {
  /** The topic's messages that match, as they are stored, in id order. */
  produced(topic: string, pattern?: MessagePattern): Promise<StoredMessage[]>;
  /** Resolves to the first match. */
  expectProduced(topic: string, pattern?: MessagePattern, options?: ExpectOptions): Promise<StoredMessage>;
  expectNotProduced(topic: string, pattern?: MessagePattern): Promise<void>;
  /** Resolves to the first match. */
  expectDeadLettered(
    topic: string,
    group: string,
    pattern?: DeadLetterPattern,
    options?: ExpectOptions,
  ): Promise<DeadLetter>;
  expectNotDeadLettered(topic: string, group: string, pattern?: DeadLetterPattern): Promise<void>;
}

/** The messages that an expectation is about, and the words for them. */
interface Found<Item extends StoredMessage> {
  noun: string;
  place: string;
  pattern: object;
  all: Item[];
  matching: Item[];
}

/** The `typeof` of each field's values. A payload may have any. */
type Fields = Record<string, "boolean" | "number" | "string" | "object" | undefined>;

const COMMON_FIELDS: Fields = {
  id: "number",
  name: "string",
  version: "number",
  payload: undefined,
  key: "string",
  routingKey: "string",
  tenant: "string",
  headers: "object",
  rank: "number",
  createdAt: "object",
  priority: "string",
  expiresAt: "object",
};
const MESSAGE_FIELDS: Fields = { ...COMMON_FIELDS, cancelled: "boolean" };
const DEAD_LETTER_FIELDS: Fields = {
  ...COMMON_FIELDS,
  error: "string",
  stack: "string",
  attempt: "number",
  failedAt: "object",
};
const PAGE = 1000;
const MAX_LISTED = 10;

export function expectations(client: Client): Expectations {
  async function messages(topic: string, pattern: object = {}): Promise<Found<StoredMessage>> {
    checkPattern(pattern, MESSAGE_FIELDS);
    const all = await readAll((after) => client.topics.read(topic, { from: { id: after + 1 }, limit: PAGE }));
    return found("message", `topic ${quote(topic)}`, pattern, all);
  }

  async function deadLetters(topic: string, group: string, pattern: object = {}): Promise<Found<DeadLetter>> {
    checkPattern(pattern, DEAD_LETTER_FIELDS);
    const all = await readAll((after) => client.deadLetters.list(topic, group, { after, limit: PAGE }));
    return found("dead letter", `group ${quote(group)} of topic ${quote(topic)}`, pattern, all);
  }

  return {
    produced: async (topic, pattern) => (await messages(topic, pattern)).matching,
    expectProduced: async (topic, pattern, given) => expectSome(await messages(topic, pattern), given),
    expectNotProduced: async (topic, pattern) => expectNone(await messages(topic, pattern)),
    expectDeadLettered: async (topic, group, pattern, given) =>
      expectSome(await deadLetters(topic, group, pattern), given),
    expectNotDeadLettered: async (topic, group, pattern) => expectNone(await deadLetters(topic, group, pattern)),
  };
}

/** A misspelt field, or a value of the wrong type, would match nothing, and make a "not" pass whatever happened. */
function checkPattern(pattern: unknown, fields: Fields): void {
  const entries = Object.entries(fields).map(([field, type]) => {
    const mayMatch = (value: unknown): boolean => !type || [type, "object", "function"].includes(typeof value);
    return [field, v.optional(v.custom(mayMatch, `can never match: a message's ${field} is of type ${type}`))];
  });
  const hint = `A pattern names any of ${Object.keys(fields).join(", ")}. Put a payload's own fields under payload.`;
  check(options(Object.fromEntries(entries)), pattern, "pattern", hint);
}

async function readAll<Item extends StoredMessage>(page: (afterId: number) => Promise<Item[]>): Promise<Item[]> {
  const all: Item[] = [];
  for (let items; (items = await page(all.at(-1)?.id ?? 0)).length > 0;) all.push(...items);
  return all;
}

function found<Item extends StoredMessage>(noun: string, place: string, given: object, all: Item[]): Found<Item> {
  const pattern = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
  return {
    noun,
    place,
    pattern,
    all,
    matching: all.filter((item) => compare(pattern, complete(item)).differences.length === 0),
  };
}

/** With the fields that a message leaves out while they have their defaults. */
function complete(message: StoredMessage): object {
  return { priority: "normal", expiresAt: null, ...message };
}

function expectSome<Item extends StoredMessage>(found: Found<Item>, given: ExpectOptions = {}): Item {
  const { count } = check(options({ count: v.optional(integer(1)) }), given, "expectation options");
  const { noun, all, matching } = found;
  if (count === undefined ? matching.length > 0 : matching.length === count) return matching[0]!;

  const wanted = count === undefined ? `a ${noun}` : `exactly ${counted(count, noun)}`;
  if (matching.length > (count ?? 0)) throw failure(found, wanted, list("Matching", matching));
  const everything = all.length === 0 ? [`It has no ${noun}s.`] : list(`It has ${counted(all.length, noun)}`, all);
  throw failure(found, wanted, [...nearestMiss(found), ...everything]);
}

function expectNone(found: Found<StoredMessage>): void {
  if (found.matching.length > 0) throw failure(found, `no ${found.noun}`, list("Matching", found.matching));
}

function failure({ place, pattern, matching }: Found<StoredMessage>, wanted: string, details: string[]): HarnessError {
  const like = Object.keys(pattern).length === 0 ? "" : ` like ${show(pattern)}`;
  return new HarnessError(
    [`Expected ${wanted}${like} in ${place}, and found ${matching.length || "none"}.`, ...details].join("\n"),
  );
}

/** The message with the most parts that match, and of those the fewest that differ. */
function nearestMiss({ pattern, all }: Found<StoredMessage>): string[] {
  const [nearest] = all
    .map((message) => ({ message, ...compare(pattern, complete(message)) }))
    .filter(({ differences }) => differences.length > 0)
    .sort((a, b) => b.matches - a.matches || a.differences.length - b.differences.length);
  if (!nearest) return [];
  return [`Nearest miss: ${showMessage(nearest.message)}`, ...nearest.differences.map((line) => `  ${line}`)];
}

function list(title: string, items: StoredMessage[]): string[] {
  const rest = items.length - MAX_LISTED;
  const lines = items.slice(0, MAX_LISTED).map((item) => `  ${showMessage(item)}`);
  return [`${title}:`, ...lines, ...rest > 0 ? [`  and ${rest} more`] : []];
}
