import { collectValues } from "../util/values.ts";

const MARK = "[payload]";
/** A shorter word is too likely to be in both an error and a payload's prose by chance. */
const WORD = /[\p{L}\p{N}]{5,}/gu;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;
/** An IP address, a version, a date or a time of day. */
const NUMERAL = /(?<![\d.:-])(?:\d+(?:\.\d+){2,}|::1\b|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d(?:\.\d+)?)/g;

/**
 * Removes what the text quotes from the payloads: each whole value, and each longer word that is part of one. The
 * latter covers a value that was cut short, escaped or changed in case. A number of up to three digits is no quote
 * inside a numeral, unless one payload has all of its parts.
 */
export function redact(text: string, payloads: readonly unknown[]): string {
  const sets = payloads.map(() => new Set<string>());
  try {
    payloads.forEach((payload, index) => collectValues(payload, sets[index]!));
  } catch {
    return MARK;
  }
  const values = new Set(sets.flatMap((set) => [...set]));
  const withoutNumerals = text.replace(NUMERAL, (numeral) => {
    const isQuote = sets.some((set) => numeral.split(/\D/).every((part) => set.has(part) || set.has(`${+part}`)));
    return isQuote && numeral !== "::1" ? numeral : " ".repeat(numeral.length);
  });
  const hidden = new Uint8Array(text.length);
  for (const value of values) {
    const source = /^\d{1,3}$/.test(value) ? withoutNumerals : text;
    for (let at = source.indexOf(value); at >= 0; at = source.indexOf(value, at + 1)) {
      const end = at + value.length;
      if (!WORD_CHARACTER.test(text.charAt(at - 1) + text.charAt(end))) hidden.fill(1, at, end);
    }
  }
  const all = [...values].join("\n").toLowerCase();
  for (const { 0: word, index } of text.matchAll(WORD)) {
    if (all.includes(word.toLowerCase())) hidden.fill(1, index, index + word.length);
  }
  return text.replace(/[^]/g, (character, at: number) => !hidden[at] ? character : hidden[at - 1] ? "" : MARK);
}
