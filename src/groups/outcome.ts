/** Reduces what `inspect` says of a message to what a caller of `waitFor` wants to know. */
import { PgTopicError } from "../model/errors.ts";
import type { Outcome, OutcomeState } from "../model/outcome.ts";
import { quote } from "../util/text.ts";
import { type DeliveryStatus, type Evidence, toDeliveryStatus } from "./delivery-status.ts";

export function stateOf({ state, reason }: DeliveryStatus, { lease }: Evidence): OutcomeState {
  switch (state) {
    case "unread":
    case "waiting":
    case "retrying":
      return "pending";
    case "leased":
      return lease!.expired ? "pending" : "running";
    case "handled":
      return "done";
    case "passed":
      // A type that the group no longer lists was listed when it passed.
      return reason === "discarded" ? "dead" : reason === null || reason === "type" ? "done" : "skipped";
    default:
      return state;
  }
}

/** Throws where the tables cannot give the whole truth. */
export function toOutcome(id: number, evidence: Evidence): Outcome {
  const status = toDeliveryStatus(id, evidence);
  const { group, reason, result, progress, error } = status;
  const state = stateOf(status, evidence);
  const stored = evidence.outcomes.result;
  if (reason === "upgrade") {
    throw new PgTopicError("OUTCOME_NOT_FOUND", `Group ${quote(group)} passed message ${id} under an earlier release`, {
      hint: "That did not record whether it was handled. topics.inspect shows any attempts.",
    });
  }
  if (state === "done" && (stored === null || (stored === undefined && evidence.resultMayHaveExpired))) {
    throw new PgTopicError(
      "OUTCOME_NOT_FOUND",
      `Group ${quote(group)} has handled message ${id}, and its result has expired`,
      {
        hint: "Ask sooner, or raise the consumer's results.keepFor.",
      },
    );
  }
  return {
    state,
    ...result !== undefined && { result },
    ...progress !== undefined && { progress },
    ...error !== null && state !== "done" && { error },
  } as Outcome;
}
