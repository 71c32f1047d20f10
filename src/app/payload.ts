/** The types of what a typed topic's `produce` takes. */
import type { MessageOptions } from "../model/entry.ts";
import type { InputOf } from "../model/message-type.ts";

/** Whether some field takes a `Date` and no text, which is what the schema will see. It looks five levels deep. */
type NeedsDate<Value, Levels extends unknown[] = []> = string extends Value ? false
  : Levels["length"] extends 5 ? false
  : Value extends Date ? true
  : Value extends readonly (infer Item)[] ? NeedsDate<Item, [...Levels, 0]>
  : Value extends object ? { [Name in keyof Value]-?: NeedsDate<Value[Name], [...Levels, 0]> }[keyof Value]
  : false;

export type PayloadOf<Type> = true extends NeedsDate<InputOf<Type>>
  ? "JSON has no Date. Make the schema take text, and convert it."
  : InputOf<Type>;

/** On a compacted topic, a `null` payload is a tombstone: it deletes the key. */
export type TypedMessage<Type, Compacted = false> = Type extends unknown
  ? MessageOptions & { type: Type; payload: PayloadOf<Type> | (true extends Compacted ? null : never) }
  : never;
