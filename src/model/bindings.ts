/** Routing-key patterns: dot-separated words, where `*` is any one word and `#` any number of them. */
import * as v from "valibot";
import type { Schema } from "../util/checks.ts";
import { isStorableText } from "../util/text.ts";
import { LIMITS } from "./limits.ts";

function isPattern(pattern: unknown): boolean {
  return typeof pattern === "string" && pattern.length <= LIMITS.bindingChars && isStorableText(pattern) &&
    pattern.split(".").every((word) => /^(?:[*#]|[^*#]+)$/.test(word));
}

/**
 * Each connection compiles a group's patterns while it holds the cursor's lock. Postgres expands each `*` for every
 * distinct character in them, which at these bounds takes a third of a second, and minutes far beyond them.
 */
const MAX_STARS = 256;
const MAX_ALPHABET = 256;

function isQuickToCompile(patterns: string[]): boolean {
  const chars = [...patterns.join("")];
  const stars = chars.filter((char) => char === "*").length;
  return stars === 0 || (stars <= MAX_STARS && new Set(chars).size <= MAX_ALPHABET);
}

/** Gives the patterns in their canonical form: sorted, each once, and none at all if one matches everything. */
export function bindingPatterns(): Schema<readonly string[], string[]> {
  const pattern = v.custom<string>(
    isPattern,
    `must be dot-separated words of at most ${LIMITS.bindingChars} characters in all, with * and # only as whole words`,
  );
  return v.pipe(
    // First, so that a list which is too long is not read.
    v.custom<readonly string[]>(
      (patterns) => !Array.isArray(patterns) || patterns.length <= LIMITS.bindings,
      `must have at most ${LIMITS.bindings} patterns`,
    ),
    v.array(pattern, "must be an array of patterns"),
    v.minLength(1, "must not be empty: leave it out to receive everything"),
    v.transform((patterns) => patterns.includes("#") ? [] : [...new Set(patterns)].sort()),
    v.check(
      isQuickToCompile,
      `may use * at most ${MAX_STARS} times, and with it at most ${MAX_ALPHABET} different characters`,
    ),
  );
}
