/** The library's hints name its methods, which are of no use to a caller over HTTP. */
import { type ErrorCode, PgTopicError } from "../model/errors.ts";
import type { Access } from "./auth.ts";

const HINTS: Partial<Record<ErrorCode, string>> = {
  GROUP_NOT_FOUND: "A group exists from its first pull until it is deleted. GET /topics/:topic/groups lists them.",
  SCHEDULE_NOT_FOUND: "GET /schedules lists the schedules. Applications register them in code.",
  TOPIC_NOT_EMPTY: "Add ?force=true to destroy it with them.",
  TOPIC_NOT_FOUND: "Register it with PUT /topics/:topic, or check the spelling.",
};

export function withHttpHint(error: unknown, access: Access | undefined): unknown {
  if (!(error instanceof PgTopicError)) return error;
  // This hint gives a topic's new name, which a caller with a list of topics may not learn.
  if (error.details?.renamedTo !== undefined && !access?.topics) return error;
  if (error.code === "TOPIC_NAME_TAKEN" && error.details?.renamedTo !== undefined) {
    return new PgTopicError(error.code, "The topic of this name was renamed", { hint: error.hint });
  }
  const hint = HINTS[error.code];
  return hint ? new PgTopicError(error.code, error.message, { hint }) : error;
}
