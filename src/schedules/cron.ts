/** When a cron expression ticks. The current time is always given, and comes from the database. */
import { Cron } from "croner";
import { describeError } from "../model/describe-error.ts";
import { invalidArgument } from "../model/errors.ts";
import { quote } from "../util/text.ts";
import { type Ambiguity, cronAmbiguity, toStandardCron } from "./cron-dialects.ts";
import { WallClock } from "./wall-clock.ts";

export interface Timing {
  cron: string;
  timezone: string;
}

const HINT = 'Give five fields (minute, hour, day, month, weekday) as in "30 2 * * *", or six with seconds first.';
const ZONE_HINT = 'Give an IANA name, such as "Europe/Berlin".';
/** Abbreviations of several zones, of which `Intl` picks one: to it, BST is Bangladesh and AST is Alaska. */
const AMBIGUOUS_ZONE = /^(ACT|ART|AST|BST|CST|ECT|IST|NST|SST)$/i;

/** Without a callback, croner starts no timer. */
function parse({ cron, timezone }: Timing): Cron {
  // By this rule "30 2,14 * * *" also keeps its 02:30 on the nights when the clocks change, once.
  return new Cron(cron, { timezone, fixedTimeRule: "no-wildcard" });
}

/** Why croner refuses it, if it does. */
function syntaxError(timing: Timing): string | undefined {
  // croner would take text with a colon for a date on which to run once.
  if (timing.cron.includes(":")) return "it has a colon";
  try {
    parse(timing);
    return undefined;
  } catch (error) {
    return describeError(error).replace(/^\w*Error: (CronPattern: )?/, "");
  }
}

/** Returns the expression to store. It is in croner's own syntax, so upkeep reads it as it is. */
export function checkTiming(timing: Timing): string {
  try {
    new WallClock(timing.timezone);
  } catch {
    throw invalidArgument(`Unknown time zone ${quote(timing.timezone)}`, ZONE_HINT);
  }
  if (syntaxError(timing) === undefined) return timing.cron;
  const ambiguity = cronAmbiguity(timing.cron);
  if (ambiguity) throw invalidArgument(ambiguity.problem, ambiguity.hint);
  const cron = toStandardCron(timing.cron);
  const reason = syntaxError({ ...timing, cron });
  if (reason !== undefined) throw invalidArgument(`Invalid cron expression ${quote(timing.cron)}: ${reason}`, HINT);
  return cron;
}

/** A timing that has one is refused when it is new. One that 0.1.0 stored keeps ticking as it did, with a warning. */
export function timingAmbiguity({ cron, timezone }: Timing): Ambiguity | undefined {
  if (!AMBIGUOUS_ZONE.test(timezone)) return cronAmbiguity(cron);
  return { problem: `The time zone ${quote(timezone)} is an abbreviation of several zones`, hint: ZONE_HINT };
}

/** Makes the function that gives the first tick after a time. */
function ticker(timing: Timing): (after: Date) => Date | null {
  const cron = parse(timing);
  const fields = timing.cron.trim().split(/\s+/);
  const isFixedTime = fields.length > 1 && !/[*?/]/.test(fields.slice(0, fields.length === 5 ? 2 : 3).join());
  if (!isFixedTime || timing.timezone === "UTC") return (after) => cron.nextRun(after);

  // croner drops a skipped time if the change ends at midnight, as in Greenland, because the day is then over.
  const clock = new WallClock(timing.timezone);
  const onWallClock = parse({ cron: timing.cron, timezone: "UTC" });
  return (after) => {
    const wallTime = onWallClock.nextRun(new Date(clock.at(after.getTime())));
    const change = wallTime && clock.skipsAt(wallTime.getTime());
    return change ? new Date(change) : cron.nextRun(after);
  };
}

/** The first tick after the time, or `null` if there is none. */
export function nextTick(timing: Timing, after: Date): Date | null {
  return ticker(timing)(after);
}

/** The newest tick up to `now`, given one that is due. It bisects, because years of seconds may lie between them. */
export function newestTick(timing: Timing, due: Date, now: Date): Date {
  const next = ticker(timing);
  let newest = due;
  let high = now.getTime();
  for (let from = due.getTime(); from < high; from = newest.getTime() + Math.floor((high - newest.getTime()) / 2)) {
    const tick = next(new Date(from));
    if (tick && tick.getTime() > from && tick.getTime() <= high) newest = tick;
    else high = from;
  }
  return newest;
}
