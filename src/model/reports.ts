/** The rules for what a handler returns as a result, or reports as progress. */
import { inspectJson } from "../util/json.ts";
import { exceedsBytes } from "../util/text.ts";
import { describeError } from "./describe-error.ts";
import { PgTopicError } from "./errors.ts";
import type { Reports } from "./lease.ts";

/** How long results and progress are kept, unless the consumer says otherwise. */
export const KEEP_FOR_MS = 86_400_000;

export function toReport(what: "result" | "progress", value: unknown, maxBytes: number): string {
  if (value === undefined) return "";
  try {
    inspectJson(value);
  } catch (error) {
    throw new PgTopicError("INVALID_PAYLOAD", `The ${what} is not JSON: ${describeError(error)}`, {
      hint: "Give plain data.",
    });
  }
  return fitting(what, JSON.stringify(value), maxBytes);
}

export function assertReportsFit(reports: Reports | undefined, maxBytes: number): void {
  for (const json of Object.values(reports?.results ?? {})) fitting("result", json, maxBytes);
  for (const json of Object.values(reports?.progress ?? {})) fitting("progress", json, maxBytes);
}

function fitting(what: string, json: string, maxBytes: number): string {
  if (!exceedsBytes(json, maxBytes)) return json;
  throw new PgTopicError("PAYLOAD_TOO_LARGE", `The ${what} takes more than ${maxBytes} bytes as JSON`, {
    hint: "Give a reference to the data.",
  });
}
