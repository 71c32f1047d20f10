/** Bindings as docs/concepts.md describes them, matched word by word with no regular expression. */
export function matchesAny(patterns: readonly string[], routingKey: string | null): boolean {
  const words = routingKey === null ? [] : routingKey.split(".");
  return patterns.some((pattern) => matches(pattern.split("."), words));
}

function matches(parts: string[], words: string[]): boolean {
  // Whether the parts so far can stand for the first n words, for each n.
  let covers = [true, ...words.map(() => false)];
  for (const part of parts) {
    const first = covers.indexOf(true);
    if (first < 0) return false;
    covers = covers.map((_, n, before) =>
      part === "#" ? n >= first : n > 0 && before[n - 1]! && (part === "*" || part === words[n - 1])
    );
  }
  return covers[words.length]!;
}
