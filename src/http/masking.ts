/** Redacts upkeep's recorded errors in replies. They are the database's own messages, which may quote SQL. */
import type { HealthWarning } from "../observe/warning.ts";

const WITHHELD = "the cause is not sent over HTTP. The process that runs upkeep logs it.";

export function masked<Row extends { error: string | null }>(row: Row): Row {
  return row.error === null ? row : { ...row, error: `It failed: ${WITHHELD}` };
}

export function maskedWarning(warning: HealthWarning): HealthWarning {
  if (warning.code !== "UPKEEP_FAILING") return warning;
  const [subject] = /^\w+ "(?:[^"\\]|\\.)*"/.exec(warning.message) ?? ["Upkeep"];
  return { ...warning, message: `${subject} is failing: ${WITHHELD}` };
}
