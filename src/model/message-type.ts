import type { StandardSchemaV1 } from "@standard-schema/spec";
import * as v from "valibot";
import { integer, options } from "../util/checks.ts";
import { type Json, payloadPath } from "../util/json.ts";
import { isThenable } from "../util/kinds.ts";
import { quote } from "../util/text.ts";
import { check, nameText } from "./check.ts";
import { describeError } from "./describe-error.ts";

/** One version of a payload's shape. Producers give `Input`, and handlers get `Output`. */
export interface MessageType<
  Version extends number = number,
  Input = unknown,
  Output = unknown,
  Name extends string | null = string | null,
> {
  /** Tells a topic's kinds of message apart. Each name has its own versions. */
  readonly name?: Name | undefined;
  readonly version: Version;
  readonly schema?: StandardSchemaV1<Input, Output> | undefined;
}

export interface NamedMessageType<Name extends string | null, Version extends number, Input, Output>
  extends MessageType<Version, Input, Output, Name> {
  readonly name: Name;
}

type Defined<Version extends number, Input, Output, Name extends string | null> = [Name] extends [string]
  ? NamedMessageType<Name, Version, Input, Output>
  : MessageType<Version, Input, Output, Name>;

/** A type, as a row records it. */
export interface TypeId {
  name: string | null;
  version: number;
}

export interface AnyMessageType {
  readonly anyMessage: true;
}

/** Given to a consumer in place of types, it receives messages of every name and version, as they are stored. */
export const AnyMessage: AnyMessageType = { anyMessage: true };

export function typeId({ name, version }: Pick<MessageType, "name" | "version">): TypeId {
  return { name: name ?? null, version };
}

/** Equal for types of the same name and version, and for no others. */
export function typeKey({ name, version }: Pick<MessageType, "name" | "version">): string {
  return name === null || name === undefined ? `${version}` : `${version} ${name}`;
}

/** For a message to a user: `version 2`, or `"OrderPaid" version 2`. */
export function describeType({ name, version }: Pick<MessageType, "name" | "version">): string {
  return `${name ? `${quote(name)} ` : ""}version ${version}`;
}

export type InputOf<Type> = Type extends MessageType<number, infer Input, unknown> ? Input : never;
export type OutputOf<Type> = Type extends MessageType<number, unknown, infer Output> ? Output : never;

/** The schema's input is stored, less the fields that it strips. It is validated as it will be after a JSON round trip. */
export function defineMessage<const Version extends number, Input, Output, const Name extends string | null = null>(
  definition: { name?: Name; version: Version; schema: StandardSchemaV1<Input, Output> },
): Defined<Version, Input, Output, NoInfer<Name>>;
/** With no schema, any JSON value comes back as it went in. */
export function defineMessage<const Version extends number, const Name extends string | null = null>(
  definition: { name?: Name; version: Version; schema?: undefined },
): Defined<Version, unknown, Json, NoInfer<Name>>;
export function defineMessage(definition: MessageType): MessageType {
  return Object.freeze(checkMessageType(definition));
}

export function standardSchema(): v.GenericSchema<StandardSchemaV1> {
  return v.custom<StandardSchemaV1>(
    (given) => typeof (given as StandardSchemaV1 | null)?.["~standard"]?.validate === "function",
    "must be a Standard Schema, as valibot, zod and arktype make",
  );
}

export function checkMessageType(type: unknown): MessageType {
  return check(
    options({ name: v.optional(v.nullable(nameText())), version: integer(1), schema: v.optional(standardSchema()) }),
    type,
    "message type",
    "Make one with defineMessage({ version: 1 }).",
  );
}

/** A payload as the schema gives it, or why the schema rejects it. With `thrown`, the schema gave no verdict. */
export type Validated = { value: unknown; problem?: undefined } | { problem: string; thrown?: { error: unknown } };

/** Returns a promise only when the schema does, so that the usual case costs none. It never throws. */
export function validate(type: MessageType, value: unknown): Validated | Promise<Validated> {
  if (!type.schema) return { value };
  try {
    const result = type.schema["~standard"].validate(value);
    return isThenable(result) ? Promise.resolve(result).then(fromResult, fromThrown) : fromResult(result);
  } catch (error) {
    return fromThrown(error);
  }
}

/** Calls `next` at once unless the schema is asynchronous, so that calls keep their order. */
export function validateThen<Result>(
  type: MessageType,
  value: unknown,
  next: (validated: Validated) => Result | Promise<Result>,
): Result | Promise<Result> {
  const validated = validate(type, value);
  return validated instanceof Promise ? validated.then(next) : next(validated);
}

function fromResult(result: StandardSchemaV1.Result<unknown>): Validated {
  if (!result.issues) return result;
  const problems = result.issues.slice(0, 5).map((issue) => {
    const path = Array.from(issue.path ?? [], (step) => typeof step === "object" ? step.key : step);
    return `${payloadPath(path)}: ${issue.message.slice(0, 300)}`;
  });
  return { problem: problems.join("; ") || "the schema gave no reason" };
}

function fromThrown(error: unknown): Validated {
  return { problem: `the schema threw: ${describeError(error)}`, thrown: { error } };
}
