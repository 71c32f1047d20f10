/** Turns values into text that is safe to show on a terminal. */
import stringWidth from "string-width";
import { stringifyExact } from "../util/json-digits.ts";

export type Cell = string | number | boolean | Date | null | undefined;
export type Columns<Row> = Record<string, (row: Row) => Cell>;

// Control characters start escape sequences, and the rest break or reorder the line around them.
const UNSAFE = /[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu;

/** Writes the characters that a terminal would act on as JSON escapes. */
export function printable(text: string): string {
  return text.replace(
    UNSAFE,
    (char) => char === "\n" ? "\\n" : `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** One line of JSON. `JSON.stringify` alone lets DEL and the C1 controls through. */
export function toJson(value: unknown): string {
  return printable(stringifyExact(value));
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function shorten(text: string, maxChars: number): string {
  const chars = [...text.slice(0, 2 * maxChars + 1)];
  return chars.length > maxChars ? `${chars.slice(0, maxChars - 1).join("")}…` : text;
}

export function cellText(cell: Cell): string {
  if (cell === null || cell === undefined) return "-";
  if (cell instanceof Date) return cell.toISOString().replace(/\.\d+Z$/, "Z");
  if (typeof cell === "boolean") return cell ? "yes" : "no";
  return printable(String(cell));
}

export function table<Row>(rows: readonly Row[], columns: Columns<Row>): string[] {
  const headings = Object.keys(columns).map((heading) => heading.toUpperCase());
  return align([headings, ...rows.map((row) => Object.values(columns).map((cell) => cell(row)))]);
}

/** One row on its side: a line for each column. */
export function details<Row>(row: Row, columns: Columns<Row>): string[] {
  return align(Object.entries(columns).map(([heading, cell]) => [`${heading}:`, cell(row)]));
}

function align(rows: Cell[][]): string[] {
  const texts = rows.map((row) => row.map(cellText));
  const widths = texts[0]!.map((_, column) => texts.reduce((max, row) => Math.max(max, stringWidth(row[column]!)), 0));
  return texts.map((row) =>
    row.map((text, column) => text + " ".repeat(widths[column]! - stringWidth(text))).join("  ").trimEnd()
  );
}
