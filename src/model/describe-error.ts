/** Turns anything that can be thrown into bounded text that Postgres will store. */
import { isError } from "../util/kinds.ts";
import { toStorableText } from "../util/text.ts";
import { CLIENT_LIMITS as LIMITS } from "./limits.ts";

/** How far causes and inner errors are followed, and how many of one error's inner errors are shown. */
const MAX_DEPTH = 3;
const MAX_INNER = 5;
/** A long message must leave room for the frames and the causes. */
const STACK_MESSAGE_CHARS = 500;

export function describeError(thrown: unknown): string {
  try {
    return boundedText(describe(thrown, MAX_DEPTH), LIMITS.errorChars);
  } catch {
    return "A value that cannot be shown was thrown";
  }
}

/** The stack, followed by those of its causes and inner errors. Undefined for a value that has none. */
export function describeStack(thrown: unknown): string | undefined {
  try {
    if (typeof (thrown as Partial<Error> | null)?.stack !== "string") return undefined;
    const sections = stacks(thrown, "", MAX_DEPTH);
    const whole = sections.join("\n");
    const share = whole.length > LIMITS.stackChars ? Math.floor(LIMITS.stackChars / sections.length) - 2 : Infinity;
    return boundedText(sections.map((section) => shorten(section, share)).join("\n"), LIMITS.stackChars);
  } catch {
    return undefined;
  }
}

export function boundedText(text: string, maxChars: number): string {
  return toStorableText(shorten(text, maxChars));
}

function shorten(text: string, maxChars: number): string {
  return text.length > maxChars ? `${text.slice(0, maxChars)}…` : text;
}

function describe(thrown: unknown, depth: number): string {
  if (!isError(thrown)) return typeof thrown === "object" && thrown !== null ? describeObject(thrown) : String(thrown);
  const plain = thrown.name === "Error" || thrown.name === "PermanentError";
  let text = plain && thrown.message ? String(thrown.message) : heading(thrown);
  if (depth === 0) return text;
  const inner = innerErrors(thrown);
  if (inner.length > 0) {
    const shown = inner.slice(0, MAX_INNER).map((error) => describe(error, depth - 1));
    if (inner.length > MAX_INNER) shown.push(`and ${inner.length - MAX_INNER} more`);
    text += thrown.message ? ` (${shown.join("; ")})` : `: ${shown.join("; ")}`;
  }
  return thrown.cause === undefined ? text : `${text} (caused by ${describe(thrown.cause, depth - 1)})`;
}

/** With no message, a code such as `ECONNREFUSED` is all that an error has to say. */
function heading({ name, message, code }: Error & { code?: unknown }): string {
  if (message) return `${name}: ${message}`;
  return typeof code === "string" ? `${name} [${code}]` : String(name);
}

/** Those of an `AggregateError`, or of the `SuppressedError` that a failed `using` throws. */
function innerErrors(thrown: Error & { errors?: unknown; error?: unknown; suppressed?: unknown }): unknown[] {
  if (thrown.name === "SuppressedError") return [thrown.error, thrown.suppressed];
  const { errors } = thrown;
  // Validation libraries keep plain issues under this name, and their message already lists them.
  return Array.isArray(errors) && (thrown.name === "AggregateError" || !thrown.message || isError(errors[0]))
    ? errors
    : [];
}

function stacks(thrown: unknown, label: string, depth: number): string[] {
  const error = Object(thrown) as Error;
  if (typeof error.stack !== "string") return [label + shorten(describe(thrown, 0), STACK_MESSAGE_CHARS)];
  const message = String(error.message ?? "");
  // Only V8 begins a stack with the message.
  const stack = error.stack.includes(message) ? error.stack : `${heading(error)}\n${error.stack}`;
  const own = label + stack.replace(message, () => shorten(message, STACK_MESSAGE_CHARS));
  if (depth === 0) return [own];
  return [
    own,
    ...innerErrors(error).slice(0, MAX_INNER).flatMap((inner) => stacks(inner, "Inner error: ", depth - 1)),
    ...error.cause === undefined ? [] : stacks(error.cause, "Caused by: ", depth - 1),
  ];
}

function describeObject(thrown: object): string {
  const seen = new Set<unknown>();
  return JSON.stringify(thrown, (_key, value: unknown) => {
    if (typeof value === "bigint") return String(value);
    if (typeof value !== "object" || value === null) return value;
    if (isError(value)) return describe(value, 0);
    if (seen.has(value)) return "[repeated]";
    seen.add(value);
    return value;
  }) ?? String(thrown);
}
