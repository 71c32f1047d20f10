/** The picture's labels. */
import type { TypeId } from "../../../src/model/message-type.ts";
import { parseExact } from "../../../src/util/json-digits.ts";
import type { Mark, Row, ScheduleFrame, Standing } from "./frame.ts";

/** What a mark's cell says, in large and in small letters. Nothing relies on colour alone. */
export function markWords({ mark, inMs, hasResult }: Standing, row: Row): [word: string, detail?: string] {
  const words: Record<Mark, [string, string?]> = {
    "unread": ["unread"],
    "done": ["✓ handled", hasResult ? "result kept" : undefined],
    "leased": ["leased"],
    "lapsed": ["lease", "expired"],
    "due": ["due now"],
    "retry": ["retry", `in ${span(inMs ?? 0)}`],
    "delayed": ["delayed", `due in ${span(inMs ?? 0)}`],
    "waiting": ["waits", "for its key"],
    "held": ["waits", "its key is held"],
    "limited": ["waits", "for its turn"],
    "uncommitted": ["waits", "for a commit"],
    "cancelled": ["cancelled", row.cancelled ? undefined : "for this group"],
    "expired": ["expired"],
    "dead": ["✗ dead"],
    "discarded": ["discarded"],
    "abandoned": ["abandoned", "by a seek"],
    "before-start": ["passed", "before its start"],
    "other-type": ["skipped", row.name === null ? `it is v${row.version}` : "for its type"],
    "unbound": ["skipped", "no binding"],
    "superseded": ["skipped", "superseded"],
    "passed": ["handled", "or skipped"],
    "gone": ["gone"],
  };
  return words[mark];
}

export function scheduleWords({ paused, inMs }: ScheduleFrame): string {
  return paused ? "paused" : inMs === null ? "none" : inMs > 0 ? `in ${span(inMs)}` : "due";
}

/** Why a compacted topic's row is not its key's value. A newer version wins, then a higher rank, then a later id. */
export function whyLost(row: Row, winner: Row | undefined): string {
  if (!winner) return "superseded";
  if (winner.version !== row.version) return `loses to v${winner.version}`;
  return winner.rank !== row.rank ? `loses to rank ${signed(winner.rank)}` : `loses to #${winner.id}`;
}

export function typeName({ name, version }: TypeId): string {
  return `${name ? `${name} ` : ""}v${version}`;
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

/** Of a run's message, the one field that says most. */
export function briefEntry(json: string): string {
  try {
    const { step, signal, state } = JSON.parse(json);
    return String(step ?? signal ?? state ?? "");
  } catch {
    return json;
  }
}

const UNITS = [["d", 86_400_000], ["h", 3_600_000], ["m", 60_000], ["s", 1000], ["ms", 1]] as const;

export function duration(ms: number): string {
  return UNITS.flatMap(([unit, size]) => {
    const amount = Math.floor(ms / size);
    ms -= amount * size;
    return amount > 0 ? [`${amount}${unit}`] : [];
  }).join(" ");
}

/** A duration in its largest unit and the next, down to seconds, marked if that leaves something out. */
export function span(ms: number): string {
  const next = UNITS[UNITS.findIndex(([, size]) => size <= ms) + 1]?.[1];
  const rest = ms < 1000 ? 0 : ms % Math.max(next!, 1000);
  return `${rest > 0 ? "~" : ""}${duration(ms - rest)}`;
}

/** Versions take turns at four colours. */
export function versionClass(version: number): string {
  return `v${(version + 3) % 4 + 1}`;
}
