/** A Postgres regular expression for a routing key written with a dot before each word, or null for every one. */
export function bindingsRegex(patterns: readonly string[]): string | null {
  return patterns.length === 0 ? null : `^(?:${patterns.map(patternRegex).join("|")})$`;
}

function patternRegex(pattern: string): string {
  // In a run of wildcards, one # is equivalent to several, which would take Postgres seconds to compile.
  const words = pattern.replace(/#((?:\.[*#])+)/g, (_, rest: string) => `${"*.".repeat(rest.split("*").length - 1)}#`);
  return words.split(".").map((word) => {
    if (word === "#") return "(?:\\..*)?";
    return `\\.${word === "*" ? "[^.]*" : word.replace(/[\\^$+?()[\]{}|]/g, "\\$&")}`;
  }).join("");
}
