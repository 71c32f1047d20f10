/** Reads what an operator types or pastes. */
import { durationAdvice, parseDuration } from "../../util/duration.ts";
import { exactPayload, parseExact } from "../../util/json-digits.ts";
import { localTime } from "./format.ts";

/** Space around pasted text is dropped. A value that really has some is written as a JSON string. */
export function fromField(text: string): string {
  const trimmed = text.trim();
  try {
    return /^".*"$/.test(trimmed) ? JSON.parse(trimmed) : trimmed;
  } catch {
    return trimmed;
  }
}

export function toField(value = ""): string {
  return fromField(value) === value && !/[\r\n]/.test(value) ? value : JSON.stringify(value);
}

/** An id as the dashboard shows it, without its commas. */
export function parseId(text: string): string | undefined {
  return /^\d[\d,]*$/.test(text.trim()) ? text.trim().replaceAll(",", "") : undefined;
}

const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::[\d.]+)?))? ?(Z|UTC)?(?:([+-])(\d\d?)(?::?(\d\d))?)?$/;

/** To ISO 8601 in UTC. A time with no zone is local. One that no calendar or clock shows gives `undefined`. */
export function parseTime(text: string): string | undefined {
  const [, day, clock = "00:00", utc, sign, hours, minutes = "00"] = TIME.exec(text.trim()) ?? [];
  const zone = sign ? `${sign}${hours!.padStart(2, "0")}:${minutes}` : utc ? "Z" : "";
  const time = new Date(`${day}T${clock}${zone}`);
  if (!day || Number.isNaN(time.getTime())) return undefined;
  // `Date` turns 30 February into a day in March, and the hour that summer time leaves out into the next.
  const shown = zone ? new Date(`${day}T${clock}Z`).toJSON() : localTime(time.getTime()).replace(" ", "T");
  // Where the clocks go forward at midnight, the day still has a start.
  const typed = text.includes(":") ? `${day}T${clock.slice(0, 5)}` : day;
  return shown?.startsWith(typed) ? time.toJSON() : undefined;
}

/** For a field or link that may leave its time out, where one that is wrong must not pass for none. */
export function timeError(text?: string): Error | undefined {
  if (!text || parseTime(text)) return undefined;
  return new Error(`There is no such time as ${text}. Give one such as 2030-01-31 09:00.`);
}

export function parseMillis(label: string, text: string): number {
  const ms = parseDuration(text);
  if (ms !== undefined) return ms;
  throw new Error(`${label} must be ${durationAdvice(text) ?? 'a duration, such as "30s", "2h" or "7d"'}.`);
}

export function parseJson(field: string, text: string): unknown {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`The ${field} must be JSON: ${(error as Error).message}`);
  }
  return exactPayload(parseExact(`{"payload":${text}}`) as { payload: unknown });
}

/** Gives the same key for as long as a form's contents stay the same. */
export function idempotencyKeys(): (form: string) => string {
  let sent = { form: "", key: "" };
  return (form) => {
    // randomUUID is missing on a page that is served over plain HTTP.
    if (form !== sent.form) sent = { form, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    return sent.key;
  };
}

export function parseTopicName(text: string): string {
  const name = text.trim();
  // A browser would resolve these in a request's path, and send it elsewhere.
  if (["", ".", ".."].includes(name)) throw new Error(`A topic cannot be called "${name}" here.`);
  return name;
}
