/** One message's story: where it stands with every group, and the attempts that were recorded. */
import * as v from "valibot";
import { check, keyText, messageIds } from "../model/check.ts";
import { invalidArgument } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import type { StoredMessage } from "../model/message.ts";
import type { Context } from "../postgres/context.ts";
import { readPage } from "../topics/read.ts";
import { integer, options } from "../util/checks.ts";
import { withPayloadDigits } from "../util/json-digits.ts";
import { type DeliveryStatus, toDeliveryStatus } from "../groups/delivery-status.ts";
import { selectEvidence } from "../groups/evidence.ts";
import { inspectTopic } from "./warnings.ts";

/** Messages come newest first, and at most 100. Of a key, `limit` of them (default 20), with ids below `before`. */
export type InspectTarget = { id: number } | { ids: readonly number[] } | {
  key: string;
  limit?: number;
  before?: number;
};

export interface InspectedMessage extends StoredMessage {
  /** The end of its delay, if it was produced with one. */
  deliverAt: Date | null;
  /** It is not due yet, and can be cancelled. */
  pending: boolean;
  /** By name. */
  groups: DeliveryStatus[];
}

const MAX_MESSAGES = 100;

export async function inspectMessages(
  context: Context,
  name: string,
  given: InspectTarget,
): Promise<InspectedMessage[]> {
  const { id, ids, key, limit, before } = check(
    options({
      id: v.optional(integer(1)),
      ids: v.optional(v.pipe(messageIds(), v.check((all) => all.length <= MAX_MESSAGES, "must be at most 100"))),
      key: v.optional(keyText()),
      limit: v.optional(integer(1, MAX_MESSAGES)),
      before: v.optional(integer(1)),
    }),
    given,
    "inspect target",
  );
  const wanted = id ? [id] : ids;
  if (wanted ? (id && ids) || (key ?? limit ?? before) !== undefined : key === undefined) {
    throw invalidArgument("Say which messages to inspect", "Give { id }, { ids }, or { key, limit?, before? }.");
  }
  if (wanted?.length === 0) return [];
  const range = wanted
    ? { after: Math.min(...wanted) - 1, upTo: Math.max(...wanted), limit: MAX_MESSAGES }
    : { after: 0, upTo: before && before - 1, limit: limit ?? 20 };
  const page = { ...range, key, maxBytes: LIMITS.pageBytes, reverse: true };

  return await inspectTopic(context, name, async (db, topic) => {
    const messages = await readPage(db, topic, page, ids && { where: "id = ANY ($9::bigint[])", param: ids });
    const found = await selectEvidence(db, topic, messages.map(({ id }) => id));
    // Retention may have removed a message between the two statements.
    return messages.flatMap((message) =>
      found.filter((row) => row.id === message.id).map(({ deliverAt, pending, cancelled, groups }) =>
        withPayloadDigits({
          ...message,
          cancelled,
          deliverAt: deliverAt === null ? null : new Date(deliverAt),
          pending,
          groups: groups.map((evidence) => toDeliveryStatus(message.id, evidence)),
        }, message)
      )
    );
  });
}
