/** Reads the values of options. The library checks their ranges. */
import { InvalidArgumentError } from "commander";
import type { Position } from "pgtopic";
import { durationAdvice, isForever, parseDuration } from "../util/duration.ts";

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d(?::?\d\d)?))?$/i;

export const TIME_FORMS = "a time with its zone (2030-01-31T09:00:00Z), a date in UTC (2030-01-31) or an age (15m)";

function invalid(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`);
}

export function wholeNumber(min: number, max: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
  return (text) =>
    /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max
      ? Number(text)
      : invalid(`a whole number ${range}`);
}

/** For `--ids 1,2 --ids 3`. */
export function numberList(text: string, earlier: number[] = []): number[] {
  return [...new Set([...earlier, ...text.split(",").map((part) => wholeNumber(1)(part.trim()))])];
}

/** For `0-7,12`. */
export function partitionList(text: string, earlier: number[] = []): number[] {
  const numbers = text.split(",").flatMap((part) => {
    const [, from, to = from] = /^(\d{1,4})(?:-(\d{1,4}))?$/.exec(part.trim()) ?? [];
    const length = Number(to) - Number(from) + 1;
    if (!(length > 0)) invalid("partition numbers and rising ranges, such as 0-7,12");
    return Array.from({ length }, (_, index) => Number(from) + index);
  });
  return [...new Set([...earlier, ...numbers])];
}

export function textList(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** The unit is required: `--retention 7` must not mean seven milliseconds. */
export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms !== undefined) return ms;
  const advice = durationAdvice(text) ?? 'a duration of up to 100 years, such as 250ms, 30s, 1h30m, "7 days" or PT5M';
  throw new InvalidArgumentError(`It must be ${advice}.`);
}

export function retention(text: string): number | "none" {
  return isForever(text) ? "none" : duration(text);
}

/** `Date` alone would guess a missing zone, and take 30 February for a day in March. */
export function isoTime(text: string): Date | undefined {
  const [, day, clock = "00:00", zone = "Z"] = ISO_TIME.exec(text) ?? [];
  if (!day || new Date(day).toJSON()?.slice(0, 10) !== day) return undefined;
  const offset = zone.toUpperCase().replace(
    /^([+-]\d\d):?(\d\d)?$/,
    (_, hours, minutes = "00") => `${hours}:${minutes}`,
  );
  const time = new Date(`${day}T${clock}${offset}`);
  return Number.isNaN(time.getTime()) ? undefined : time;
}

function toTime(text: string): Date | undefined {
  const ageMs = parseDuration(text.replace(/ ago$/i, ""));
  return ageMs === undefined ? isoTime(text) : new Date(Date.now() - ageMs);
}

export function time(text: string): Date {
  return toTime(text) ?? invalid(TIME_FORMS);
}

export function position(text: string): Position {
  if (text === "earliest" || text === "latest") return text;
  if (/^\d+$/.test(text)) return { id: wholeNumber(1)(text) };
  return { time: toTime(text) ?? invalid(`earliest, latest, a message id, ${TIME_FORMS}`) };
}

export function encoding(label: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    return invalid("an encoding such as utf-8, utf-16le, windows-1252 or shift_jis");
  }
}
