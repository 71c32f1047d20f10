/** The server's hints name calls and routes. These say the same in terms of the page. */
import type { HealthWarning, WarningCode } from "../../../mod.ts";

export const MAY_HAVE_ACTED = "The request may still have taken effect. Check before you repeat it.";

const FROM_DEAD_LETTERS =
  "Dead letters shows the errors. Redrive them there once the cause is mended, or Discard them.";
const REPAIR = "A truncation, a restore or a copy of the database does this. The command `pgtopic repair` mends it.";

/** `null` keeps the server's hint. */
const WARNING_HINTS: Record<WarningCode, string | null> = {
  OPEN_TRANSACTION: null,
  RETENTION_PINNED: "Let the group catch up, or Delete it if it is no longer used. " +
    "To give the messages up, Seek past them, or Change dropUnsettled under Settings.",
  DEAD_LETTERS: FROM_DEAD_LETTERS,
  LIMIT_REACHED: "This is the limit at work. If the lag keeps growing, raise it with the group's Limits button.",
  BREAKER_OPEN: "Retries shows the errors. Messages use no attempts meanwhile, and it closes when a probe succeeds.",
  KEYS_HELD: FROM_DEAD_LETTERS,
  VERSION_SKIPPED: "Once its consumers list the type, Replay skipped delivers those messages, and no others.",
  DECLARATION_WAITING:
    "It starts once the consumers with the old versions and bindings have stopped. Workers lists them.",
  UPKEEP_NOT_RUNNING: "Start a consumer or an upkeep process. Run upkeep now, under Workers, catches up once.",
  UPKEEP_FAILING: null,
  CONFIG_CONFLICT:
    "The latest declaration wins. Register the topic in one application, or with the same settings in all. " +
    "History, under Settings, shows each change.",
  SEQUENCE_BEHIND: REPAIR,
  CLOCK_BEHIND: null,
  SCHEDULE_AMBIGUOUS: null,
};

const ERROR_HINTS: Record<string, string | undefined> = {
  BODY_TOO_LARGE: "Send less at a time.",
  FORBIDDEN: "Sign in with credentials that allow it.",
  GROUP_NOT_FOUND: "It may have been deleted. Groups lists the others.",
  NOT_MIGRATED: "Run the command `pgtopic migrate`, as the role that owns the schema.",
  READ_REPLICA: "The server has to connect to the primary for this.",
  ROUTE_NOT_FOUND: "The server may run another release than this page. Reload it.",
  SCHEDULE_NOT_FOUND: "It may have been deleted. Schedules lists the others.",
  SEQUENCE_BEHIND: REPAIR,
  TOPIC_NAME_TAKEN: "Choose another name.",
  TOPIC_NOT_EMPTY: "They arrived after the count. Cancel, and choose Destroy again to count them.",
  TOPIC_NOT_FOUND: "It may have been renamed or destroyed. Topics lists the others.",
  UNAUTHORIZED: "Sign in again.",
};

export function withPageHint(warning: HealthWarning): HealthWarning {
  return { ...warning, hint: WARNING_HINTS[warning.code] ?? warning.hint };
}

/** In an outage there is only `unsure` to say, and for a request that changes nothing, not even that. */
export function errorHint({ code, hint }: { code: string; hint?: string }, unsure?: string): string | undefined {
  return code === "DATABASE_UNAVAILABLE" || code === "CLIENT_CLOSED" ? unsure : ERROR_HINTS[code] ?? hint;
}
