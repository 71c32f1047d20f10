/** One message's story: where it stands with every group, and the attempts that were recorded. */
import * as v from "valibot";
import { check, keyText } from "../model/check.ts";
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

/** A key's messages come newest first: `limit` of them (default 20, at most 100), with ids below `before`. */
export type InspectTarget = { id: number } | { key: string; limit?: number; before?: number };

export interface InspectedMessage extends StoredMessage {
  /** The end of its delay, if it was produced with one. */
  deliverAt: Date | null;
  /** It is not due yet, and can be cancelled. */
  pending: boolean;
  /** By name. */
  groups: DeliveryStatus[];
}

export async function inspectMessages(
  context: Context,
  name: string,
  given: InspectTarget,
): Promise<InspectedMessage[]> {
  const { id, key, limit, before } = check(
    options({
      id: v.optional(integer(1)),
      key: v.optional(keyText()),
      limit: v.optional(integer(1, 100)),
      before: v.optional(integer(1)),
    }),
    given,
    "inspect target",
  );
  if (id === undefined ? key === undefined : (key ?? limit ?? before) !== undefined) {
    throw invalidArgument("Say which messages to inspect", "Give { id }, or { key, limit?, before? }.");
  }
  const range = id === undefined ? { after: 0, upTo: before && before - 1 } : { after: id - 1, upTo: id };
  const page = { ...range, key, limit: limit ?? 20, maxBytes: LIMITS.pageBytes, reverse: true };

  return await inspectTopic(context, name, async (db, topic) => {
    const messages = await readPage(db, topic, page);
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
