/** Routing-key patterns: dot-separated words, where `*` is any one word and `#` any number of them. */
import * as v from "valibot";
import type { Schema } from "../base/check.ts";
import { LIMITS } from "../base/limits.ts";
import { isStorableText } from "../base/text.ts";

function isPattern(pattern: unknown): boolean {
  return typeof pattern === "string" && pattern.length <= LIMITS.bindingChars && isStorableText(pattern) &&
    pattern.split(".").every((word) => /^(?:[*#]|[^*#]+)$/.test(word));
}

/** Gives the patterns in their canonical form: sorted, each once, and none at all if one matches everything. */
export function bindingPatterns(): Schema<readonly string[], string[]> {
  const pattern = v.custom<string>(
    isPattern,
    `must be dot-separated words of at most ${LIMITS.bindingChars} characters in all, with * and # only as whole words`,
  );
  return v.pipe(
    v.array(pattern, "must be an array of patterns"),
    v.minLength(1, "must not be empty: leave it out to receive everything"),
    v.maxLength(LIMITS.bindings, `must have at most ${LIMITS.bindings} patterns`),
    v.transform((patterns) => patterns.includes("#") ? [] : [...new Set(patterns)].sort()),
  );
}

/** A Postgres regular expression, for a routing key written with a dot before each word. */
export function patternRegex(pattern: string): string {
  return pattern.split(".").map((word) => {
    if (word === "#") return "(?:\\..*)?";
    return `\\.${word === "*" ? "[^.]*" : word.replace(/[\\^$+?()[\]{}|]/g, "\\$&")}`;
  }).join("");
}
