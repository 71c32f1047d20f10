/** Lists, counts, redrives and discards a group's dead letters. */
import type { Context } from "../postgres/context.ts";
import { lists } from "../postgres/store/declaration.ts";
import { withPayloadDigits } from "../util/json-digits.ts";
import {
  changeFailed,
  countFailed,
  type DeadLetter,
  type DeadLetterFilter,
  type DeadLetterSelection,
  type ErrorCount,
  listFailed,
  summarizeFailed,
} from "./failed-messages.ts";

export interface DeadLetters {
  /** In id order. */
  list(topic: string, group: string, filter?: DeadLetterFilter): Promise<DeadLetter[]>;
  count(topic: string, group: string, filter?: DeadLetterFilter): Promise<number>;
  /** How many have each error, commonest first. The filter's `limit` is of errors: default, and at most, 10,000. */
  summary(topic: string, group: string, filter?: DeadLetterFilter): Promise<ErrorCount[]>;
  /** Delivers them again, with all their attempts. Resolves to how many. */
  redrive(topic: string, group: string, selection: DeadLetterSelection): Promise<number>;
  discard(topic: string, group: string, selection: DeadLetterSelection): Promise<number>;
}

export function createDeadLetters(context: Context): DeadLetters {
  const kind = "dead-letter";
  return {
    async list(topic, group, filter): Promise<DeadLetter[]> {
      return (await listFailed(context, { kind, topic, group }, filter)).map((failed) => {
        const { dueAt: _dueAt, ...letter } = failed;
        return withPayloadDigits(letter, failed);
      });
    },

    count: (topic, group, filter) => countFailed(context, { kind, topic, group }, filter),

    summary: (topic, group, filter) => summarizeFailed(context, { kind, topic, group }, filter),

    async redrive(topic, group, selection): Promise<number> {
      const { changed, refused } = await changeFailed(context, { kind, topic, group }, selection, {
        what: "dead letters to redrive",
        // A version that the group no longer receives would be skipped, and its dead letter lost.
        accepts: (type, cursor) => lists(cursor, type),
        operation: "redrive",
      });
      if (refused > 0) {
        const fields = { topic, group, count: refused };
        context.log("warn", "Dead letters of a version that the group no longer receives were not redriven", fields);
      }
      return changed;
    },

    async discard(topic, group, selection): Promise<number> {
      const { changed } = await changeFailed(context, { kind, topic, group }, selection, {
        what: "dead letters to discard",
        operation: "discard",
      });
      return changed;
    },
  };
}
