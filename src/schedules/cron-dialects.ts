/** Cron expressions as other schedulers write them. */
import { quote } from "../util/text.ts";

/** Why a timing probably does not mean what its author intended, and what to write instead. */
export interface Ambiguity {
  problem: string;
  hint: string;
}

interface Field {
  min: number;
  max: number;
  /** From `min` on. */
  names?: string[];
}

const WEEKDAYS = ["SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"];
const MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER";

/** Second, minute, hour, day, month and weekday. */
function fieldAt(index: number): Field | undefined {
  return [
    { min: 0, max: 59 },
    { min: 0, max: 59 },
    { min: 0, max: 23 },
    { min: 1, max: 31 },
    { min: 1, max: 12, names: MONTHS.split(" ") },
    { min: 0, max: 6, names: WEEKDAYS },
  ][index];
}

function splitFields(cron: string): string[] {
  return cron.trim().replace(/\s*,\s*/g, ",").replace(/\s*[-–]\s*/g, "-").split(/\s+/);
}

/** Rewrites what croner refuses although it has one meaning: `0/15`, `Monday`, `FRI-MON` and `9, 17`. */
export function toStandardCron(cron: string): string {
  const fields = splitFields(cron);
  return fields.map((text, index) => {
    const field = fieldAt(fields.length === 5 ? index + 1 : index);
    return field ? text.split(",").map((item) => toStandardItem(item, field)).join(",") : text;
  }).join(" ");
}

function toStandardItem(given: string, { min, max, names = [] }: Field): string {
  const indexOf = (word: string): number => names.findIndex((name) => name.startsWith(word.toUpperCase()));
  const item = given.replace(/[a-z]{3,}/gi, (word) => names[indexOf(word)]?.slice(0, 3) ?? word);
  const valueOf = (text: string): number => /^\d+$/.test(text) ? Number(text) : indexOf(text) + min;

  const [, start, step] = /^(\d*|[A-Z]{3})\/(\d+)$/.exec(item) ?? [];
  if (step) return start ? `${start}-${max}/${step}` : `*/${step}`;
  const [, from, to] = /^(\d+|[A-Z]{3})-(\d+|[A-Z]{3})$/.exec(item) ?? [];
  if (!from || !to || valueOf(from) <= valueOf(to)) return item;
  // Sunday is also 7, which is how croner reads SUN at the end of a range.
  const head = valueOf(to) === min ? to : `${min}-${to}`;
  return names === WEEKDAYS && from === "7" ? head : `${from}-${max},${head}`;
}

/** Finds the forms that croner accepts, or nearly does, and that mean something else where they come from. */
export function cronAmbiguity(cron: string): Ambiguity | undefined {
  const [, wrapped] = /^\s*cron\((.*)\)\s*$/i.exec(cron) ?? [];
  const fields = splitFields(wrapped ?? cron);
  const subject = `The cron expression ${quote(cron)}`;

  // Only a day or a weekday can be "?", so its place tells whether the first field is minutes or seconds.
  if (fields.length === 6 && (wrapped || fields[2] === "?" || fields[4] === "?" || /^\d{4}/.test(fields[5]!))) {
    const [minute, hour, day, month, weekday, year] = fields.map((field) => field === "?" ? "*" : field);
    const fromAws = wrapped || fields.includes("?");
    const five = [minute, hour, day, month, fromAws ? nameWeekdays(weekday!, 1) : weekday].join(" ");
    return {
      problem: `${subject} ends with a year, as in AWS, but here six fields start with seconds`,
      hint: `Write ${quote(year === "*" ? five : `0 ${five} ${year}`)}.`,
    };
  }

  const weekday = fields[5];
  if (weekday && fields[3] === "?" && nameWeekdays(weekday, 1) !== weekday && !/\b0/.test(weekday)) {
    const spelled = (sunday: number): string =>
      quote(fields.map((field, index) => index === 5 ? nameWeekdays(field, sunday) : field).join(" "));
    return {
      problem: `${subject} has a weekday by number, and 1 is Sunday in Quartz but Monday here`,
      hint: `Name the day: ${spelled(1)} as Quartz counts, or ${spelled(0)} as cron and Spring do.`,
    };
  }
  return undefined;
}

/** Leaves the numbers of steps and of `#2` alone. */
function nameWeekdays(field: string, sunday: number): string {
  return field.replace(
    /(?<![/#\d])[0-7](?!\d)/g,
    (digit) => WEEKDAYS[(Number(digit) - sunday) % 7]?.slice(0, 3) ?? digit,
  );
}
