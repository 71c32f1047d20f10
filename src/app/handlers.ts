/** Turns a group's handlers into the types that it lists and the one handler that its consumer runs. */
import type { MessageOf } from "../consume/consumer.ts";
import { checkHandler, type Handler, type HandlerContext, policyOf } from "../consume/handler.ts";
import { invalidArgument } from "../model/errors.ts";
import type { Message } from "../model/message.ts";
import type { MessageType } from "../model/message-type.ts";
import type { Json } from "../util/json.ts";
import { quote } from "../util/text.ts";
import type { TopicDefinition } from "./definition.ts";

/** A handler for each name that the group wants. It receives every version of that name, and others are skipped. */
export type HandlersByName<Received extends Message, Context> = {
  readonly [Each in Received as Each["name"] & string]?: (
    message: Extract<Received, { name: Each["name"] }>,
    context: Context,
  ) => unknown;
};

/** Handlers by name, or one handler for all the topic's types. */
export type Handlers<Received extends Message, Context> =
  | HandlersByName<Received, Context>
  | Handler<Received, Context>;

/** What the handlers return, as it comes back from JSON. */
export type ResultOf<Given> = Given extends (...args: never[]) => infer Returned ? FromJson<Awaited<Returned>>
  : Given extends { batch(...args: never[]): infer Returned } ? FromJson<ItemOf<Awaited<Returned>>>
  : {
    [Name in keyof Given]-?: Given[Name] extends (...args: never[]) => infer Returned ? FromJson<Awaited<Returned>>
      : never;
  }[keyof Given];

type ItemOf<List> = List extends readonly (infer Item)[] ? Item : undefined;

type FromJson<Value> = Value extends { toJSON(): infer Text } ? Text
  : Json extends Value ? Value
  : Value extends object ? { [Key in keyof Value]: FromJson<Value[Key]> }
  : Value;

export type ReceivedBy<Type, Tombstones> = Extract<MessageOf<Type, true extends Tombstones ? null : never>, Message>;

type OneHandler = (message: Message, context: HandlerContext) => unknown;

export function routeHandlers(
  { name: topic, types }: TopicDefinition,
  handlers: unknown,
): { types: readonly MessageType[]; handler: Handler } {
  if (typeof handlers === "function") return { types, handler: checkHandler(handlers) };
  const names = new Set(types.flatMap(({ name }) => name ?? []));
  const refuse = (problem: string): Error =>
    invalidArgument(
      `Invalid handlers for topic ${quote(topic)}: ${problem}`,
      `Give one function, or { batch }${
        names.size > 0 ? `, or a function for any of ${[...names].map(quote).join(", ")}` : ""
      }.`,
    );
  if (typeof handlers !== "object" || handlers === null) throw refuse("they are neither a function nor an object");

  // A class has its methods on its prototype, and may have fields of any name.
  const isPlain = Object.getPrototypeOf(Object.getPrototypeOf(handlers) ?? Object.prototype) === null;
  const member = (name: string): unknown => (handlers as Record<string, unknown>)[name];
  const given = isPlain
    ? Object.keys(handlers)
    : [...new Set([...names, "batch"])].filter((name) => name in handlers && !(name in Object.prototype));
  if (given.includes("batch") && !names.has("batch")) {
    if (given.length > 1) throw refuse("batch takes all the topic's types, so it stands alone");
    return { types, handler: checkHandler(handlers) };
  }
  if (given.length === 0) throw refuse("there are none");
  for (const name of given) {
    if (!names.has(name)) throw refuse(`it has no type named ${quote(name)}`);
    if (typeof member(name) !== "function") throw refuse(`${quote(name)} is not a function`);
  }

  const byName = new Map<unknown, OneHandler>(given.map((name) => [name, member(name) as OneHandler]));
  const handler: OneHandler = (message, context) => byName.get(message.name)!.call(handlers, message, context);
  return {
    types: types.filter(({ name }) => byName.has(name)),
    handler: Object.assign(handler, { policy: [...byName.values()].map(policyOf).find(Boolean) }),
  };
}
