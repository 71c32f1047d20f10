/** The picture's labels. */
import { parseExact } from "../../../src/util/json-digits.ts";
import type { Mark, Row } from "./frame.ts";

/** What a mark's cell says, in large and in small letters. Nothing relies on colour alone. */
export function markWords(mark: Mark, row: Row): [word: string, detail?: string] {
  const words: Record<Mark, [string, string?]> = {
    "done": ["✓ handled"],
    "leased": ["leased"],
    "expired": ["lease", "expired"],
    "due": ["due now"],
    "retry": ["retry", "not yet due"],
    "delayed": ["delayed"],
    "waiting": ["waits", "for its key"],
    "limited": ["waits", "for its turn"],
    "cancelled": ["cancelled"],
    "stale": ["expired"],
    "dead": ["✗ dead"],
    "discarded": ["discarded"],
    "other-version": ["skipped", `it is ${typeName(row)}`],
    "unbound": ["skipped", "no binding"],
    "superseded": ["skipped", "superseded"],
    "passed": ["passed"],
  };
  return words[mark];
}

/** Why a compacted topic's row is not its key's value. A newer version wins, then a higher rank, then a later id. */
export function whyLost(row: Row, winner: Row | undefined): string {
  if (!winner) return "superseded";
  if (winner.version !== row.version) return `loses to v${winner.version}`;
  return winner.rank !== row.rank ? `loses to rank ${signed(winner.rank)}` : `loses to #${winner.id}`;
}

export function typeName({ name, version }: Pick<Row, "name" | "version">): string {
  return `${name === null ? "" : `${name} `}v${version}`;
}

export function signed(rank: number): string {
  return String(rank).replace("-", "−");
}

/** A payload without the punctuation that a small card has no room for. */
export function brief(json: string): string {
  try {
    const value = parseExact(json);
    if (typeof value !== "object" || value === null || Array.isArray(value)) return json;
    return Object.entries(value).map(([name, field]) => `${name}: ${JSON.stringify(field)}`).join("\n") || json;
  } catch {
    // A long payload arrives cut short.
    return json;
  }
}

export function duration(ms: number): string {
  const units = [["d", 86_400_000], ["h", 3_600_000], ["m", 60_000], ["s", 1000], ["ms", 1]] as const;
  return units.flatMap(([unit, size]) => {
    const amount = Math.floor(ms / size);
    ms -= amount * size;
    return amount > 0 ? [`${amount}${unit}`] : [];
  }).join(" ");
}

/** Versions take turns at four colours. */
export function versionClass(version: number): string {
  return `v${(version + 3) % 4 + 1}`;
}
