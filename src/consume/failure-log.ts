/** Logs about failures at a bounded rate, because an outage can fail thousands of messages a second. */
import type { Log, LogFields } from "../model/logger.ts";
import { performance } from "../util/timers.ts";
import { logFields, type Member } from "./member.ts";

const WINDOW_MS = 60_000;
const LINES_PER_WINDOW = 5;

interface Window {
  endsAt: number;
  subjects: Set<string>;
  suppressed: number;
}

/** By client, and not by consumer: a request handler may make a new consumer each time. */
const windowsOf = new WeakMap<Log, Map<string, Window>>();

/**
 * Logs the line unless this minute has had it with the same `subject`, or five times, for the group. The next one that
 * is logged says how many were not.
 */
export function logBounded(
  member: Member,
  level: "warn" | "error",
  line: string,
  subject: string,
  fields: () => LogFields,
): void {
  const windows = windowsOf.get(member.log) ?? new Map<string, Window>();
  windowsOf.set(member.log, windows);
  const key = `${member.topic}\n${member.settings.group}\n${line}`;
  const now = performance.now();
  let window = windows.get(key);
  if (!window || now >= window.endsAt) {
    for (const [other, { endsAt }] of windows) if (now >= endsAt + WINDOW_MS) windows.delete(other);
    windows.set(key, window = { endsAt: now + WINDOW_MS, subjects: new Set(), suppressed: window?.suppressed ?? 0 });
  }
  if (window.subjects.has(subject) || window.subjects.size === LINES_PER_WINDOW) return void window.suppressed++;
  window.subjects.add(subject);
  const { suppressed } = window;
  window.suppressed = 0;
  member.log(level, line, { ...logFields(member), ...fields(), ...suppressed > 0 && { suppressed } });
}
