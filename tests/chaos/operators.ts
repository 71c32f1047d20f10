import { type Client, type ErrorCode, PgTopicError } from "pgtopic";
import { pace } from "./pace.ts";
import { GROUPS, RENAMED_TOPICS, TOPIC } from "./plan.ts";

const ignoreRetryableOr = (...codes: ErrorCode[]) => (error: unknown) => {
  if (!(error instanceof PgTopicError && (error.retryable || codes.includes(error.code)))) throw error;
};

/** Keeps taking the locks that operators take, so that faults also strike while those are held. */
export async function operate(client: Client, stop: AbortSignal) {
  const ignoreExpected = ignoreRetryableOr("TOPIC_NAME_TAKEN", "GROUP_NOT_FOUND");
  const [left, right] = RENAMED_TOPICS;
  for (let turn = 0; !stop.aborted; turn++) {
    await Promise.all([
      client.topics.rename(left, right).catch(ignoreExpected),
      client.topics.rename(right, left).catch(ignoreExpected),
      client.groups.resume(TOPIC, GROUPS[turn % GROUPS.length]).catch(ignoreExpected),
      pace(100),
    ]);
  }
}
