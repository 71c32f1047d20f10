/**
 * Milliseconds, or text: `"250ms"`, `"30s"`, `"5m"`, `"2h"`, `"7d"`, `"1w"`, `"1h30m"`, `"7 days"` or ISO 8601's
 * `"PT5M"`. It is any string to the compiler, so that it can come from configuration, and is checked where it is passed.
 */
export type Duration = number | string;

const DAY_MS = 86_400_000;
const MAX_MS = 36_500 * DAY_MS;
const UNIT_MS: Readonly<Record<string, number>> = { d: DAY_MS, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Captures an amount for each of `PART_MS`. The units are in falling order, and each occurs at most once. */
const WORDS = /* @__PURE__ */ wordsPattern();
const ISO_8601 = /^P(?:([\d.]+)W)?(?:([\d.]+)D)?(?:T(?=.)(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?$/i;
const PART_MS = [7 * DAY_MS, DAY_MS, 3_600_000, 60_000, 1000, 1];
const AMOUNT = /^(?=.)(\d{0,15})(?:\.(\d{1,9}))?$/;
const MAX_CHARS = 200;

/** A capital M means months to many tools, unless hours precede it or seconds follow. */
const CAPITAL_M = /^[^hHtT]*\d\s*M$/;
const CALENDAR_UNIT = /\d\s*(mo|mons?|mths?|months?|y|yrs?|years?)(?![a-z])|^P[^T]*M/i;

export const DURATION_FORMS =
  'milliseconds, or text such as "250ms", "30s", "1h30m", "7 days" or "PT5M", up to 100 years';

function wordsPattern(): RegExp {
  const units = [
    "w|wks?|weeks?",
    "d|days?",
    "h|hrs?|hours?",
    "m|mins?|minutes?",
    "s|secs?|seconds?",
    "ms|msecs?|millis|milliseconds?",
  ];
  const parts = units.map((unit) => `(?:([\\d.]+)\\s*(?:${unit})(?:$|,?\\s*(?:and\\s+)?(?=\\d)))?`);
  return new RegExp(`^${parts.join("")}$`, "i");
}

/** Whole milliseconds, rounded up, or `undefined` for anything that is not a duration. */
export function parseDuration(duration: unknown): number | undefined {
  const ms = typeof duration === "string" ? parseText(duration.trim()) : duration;
  return typeof ms === "number" && ms >= 0 && ms <= MAX_MS ? Math.ceil(ms) : undefined;
}

function parseText(text: string): number | undefined {
  if (text.length > MAX_CHARS || CAPITAL_M.test(text)) return undefined;
  const amounts = (WORDS.exec(text) ?? ISO_8601.exec(text.replace(",", ".")))?.slice(1);
  if (!amounts?.some(Boolean)) return undefined;
  // In integers, because in floats 1.1 × 1000 would be rounded up to 1101.
  const scale = 10n ** 9n;
  let total = 0n;
  for (const [index, amount = "0"] of amounts.entries()) {
    const [, whole, fraction = ""] = AMOUNT.exec(amount) ?? [];
    if (whole === undefined) return undefined;
    total += BigInt(whole + fraction.padEnd(9, "0")) * BigInt(PART_MS[index]!);
  }
  return Number((total + scale - 1n) / scale);
}

/** What to write in place of a value that `parseDuration` refused, if the mistake is a known one. Follows "must be". */
export function durationAdvice(refused: unknown): string | undefined {
  const text = typeof refused === "string" && refused.length <= MAX_CHARS ? refused.trim() : "";
  if (/^\d+(\.\d+)?$/.test(text)) return `a duration with its unit, such as "${text}s" or "${text}d"`;
  if (CALENDAR_UNIT.test(text)) return 'in days, such as "30d" or "365d", because months and years vary in length';
  if (CAPITAL_M.test(text)) return 'written with "m" for minutes, or in days, because "M" may mean months';
  return undefined;
}

/** Whether someone typed this for a retention that has no limit. */
export function isForever(text: string): boolean {
  return /^(none|for ?ever)$/i.test(text.trim());
}

/** The shortest exact text for a number of milliseconds, in days or a smaller unit. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNIT_MS).find(([, size]) => ms >= size && ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}
