/** Milliseconds, or text such as `"250ms"`, `"30s"`, `"5m"`, `"2h"` and `"7d"`. */
export type Duration = number | string;

const UNIT_MS: Readonly<Record<string, number>> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const MAX_MS = 36_500 * 86_400_000;

export const DURATION_FORMS = 'milliseconds, or text such as "250ms", "30s", "5m", "2h" or "7d", up to 100 years';

/** Whole milliseconds, rounded up, or `undefined` for anything that is not a duration. */
export function parseDuration(duration: unknown): number | undefined {
  let ms = duration;
  if (typeof duration === "string") {
    const match = /^(\d{1,15})(?:\.(\d{1,9}))? ?(ms|s|m|h|d)$/.exec(duration);
    if (!match) return undefined;
    // In integers, because in floats 1.1 × 1000 would be rounded up to 1101.
    const [, whole, fraction = "", unit] = match;
    const scale = 10n ** BigInt(fraction.length);
    ms = Number((BigInt(whole + fraction) * BigInt(UNIT_MS[unit!]!) + scale - 1n) / scale);
  }
  return typeof ms === "number" && ms >= 0 && ms <= MAX_MS ? Math.ceil(ms) : undefined;
}

/** The shortest exact text for a number of milliseconds. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNIT_MS).find(([, size]) => ms >= size && ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}
