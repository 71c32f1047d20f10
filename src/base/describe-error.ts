import { LIMITS } from "./limits.ts";
import { toStorableText } from "./text.ts";

const MAX_CAUSES = 3;

/** Turns anything that can be thrown into bounded text that Postgres will store. */
export function describeError(thrown: unknown): string {
  let text: string;
  try {
    text = describe(thrown, MAX_CAUSES);
  } catch {
    text = "A value that cannot be shown was thrown";
  }
  return toStorableText(text.length > LIMITS.errorChars ? `${text.slice(0, LIMITS.errorChars)}…` : text);
}

function describe(thrown: unknown, causesLeft: number): string {
  if (!(thrown instanceof Error)) {
    return typeof thrown === "object" && thrown !== null ? describeObject(thrown) : String(thrown);
  }
  const plain = thrown.name === "Error" || thrown.name === "PermanentError";
  const text = plain && thrown.message ? String(thrown.message) : `${thrown.name}: ${thrown.message}`;
  if (thrown.cause === undefined || causesLeft === 0) return text;
  return `${text} (caused by ${describe(thrown.cause, causesLeft - 1)})`;
}

function describeObject(thrown: object): string {
  const seen = new Set<unknown>();
  return JSON.stringify(thrown, (_key, value: unknown) => {
    if (typeof value === "bigint") return String(value);
    if (typeof value !== "object" || value === null) return value;
    if (seen.has(value)) return "[repeated]";
    seen.add(value);
    return value;
  }) ?? String(thrown);
}
