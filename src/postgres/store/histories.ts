/** Loads keys' histories. One statement is in flight at a time, and the calls that arrive meanwhile share the next. */
import type { TransactionLike } from "../../model/database.ts";
import { notIndexed } from "../../model/entry.ts";
import { PgTopicError } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import { type MessageTuple, toStoredMessage } from "../../model/message.ts";
import type { History, TopicStore } from "../../model/store.ts";
import { parseExact } from "../../util/json-digits.ts";
import { perRequest } from "../../util/per-request.ts";
import { quote } from "../../util/text.ts";
import type { Context } from "../context.ts";
import { messageTupleSql } from "../fragments.ts";
import { readLog } from "../read-log.ts";
import { roundTrip } from "../retry.ts";
import { select } from "../sql.ts";
import type { TopicHandle } from "../topic-handle.ts";
import type { ResolvedTopic } from "../topic-shape.ts";

/** The keys of one statement share the limit on its size. */
const MAX_SHARED_KEYS = 128;

interface Wanted {
  key: string;
  after: number;
}

interface Call extends Wanted {
  resolve(history: History | Promise<History>): void;
  reject(error: unknown): void;
}

export function historyLoader(context: Context, handle: TopicHandle): TopicStore["load"] {
  const queue = perRequest((): Call[] => [], (calls) => calls.length);

  function read(wanted: Wanted[], tx?: TransactionLike): Promise<(History | undefined)[]> {
    return handle.read((topic) => {
      if (!topic.indexKeys) throw notIndexed(topic);
      return tx ? selectHistories(tx, topic, wanted) : roundTrip(context, (db) => selectHistories(db, topic, wanted));
    }, tx);
  }

  async function alone(wanted: Wanted, tx?: TransactionLike): Promise<History> {
    const [history] = await read([wanted], tx);
    if (history) return history;
    throw tooLarge(handle.name, wanted.key);
  }

  /** A call stays in the queue until it is answered. */
  async function run(calls: Call[]): Promise<void> {
    while (calls.length > 0) {
      await undefined;
      const taken = calls.slice(0, MAX_SHARED_KEYS);
      try {
        const found = taken.length > 1 ? await read(taken) : [];
        const large = taken.filter((call, index) => !found[index] || call.resolve(found[index]));
        for (const call of large) await alone(call).then(call.resolve, call.reject);
        calls.splice(0, taken.length);
      } catch (error) {
        for (const { reject } of calls.splice(0, taken.length)) reject(error);
      }
    }
  }

  return (key, after, tx) =>
    tx ? alone({ key, after }, tx) : new Promise((resolve, reject) => {
      const calls = queue();
      if (calls.push({ key, after, resolve, reject }) === 1) void run(calls);
    });
}

/** The id of each key's newest message, or 0. */
export async function lastIds(db: TransactionLike, { names: n }: ResolvedTopic, keys: string[]): Promise<number[]> {
  const [row] = await select<{ ids: number[] }>(
    db,
    `SELECT ARRAY(SELECT coalesce((SELECT head_id FROM ${n.compactionHead} WHERE key = wanted), 0)
       FROM unnest($1::text[]) WITH ORDINALITY w (wanted, place) ORDER BY place) AS ids`,
    [keys],
  );
  return row!.ids;
}

function tooLarge(topic: string, key: string): PgTopicError {
  const message = `The history of key ${quote(key)} in topic ${quote(topic)} passes ${LIMITS.historyBytes} bytes`;
  return new PgTopicError("PAYLOAD_TOO_LARGE", message, {
    hint: "Keep a snapshot of its state, and load with after. topics.read(name, { key }) gives it page by page.",
  });
}

/** Gives `undefined` for a history that passes its share of the limit. Payloads past that are not read. */
async function selectHistories(
  db: TransactionLike,
  topic: ResolvedTopic,
  wanted: Wanted[],
): Promise<(History | undefined)[]> {
  const { names: n } = topic;
  const { historyBytes, historyMessageBytes } = LIMITS;
  // With the arrays in subqueries, a plan for given values looks no cheaper, and a prepared statement keeps its own.
  const sql =
    `SELECT concat('[', w.place, ',', coalesce(h.head_id, 0), ',', found.is_whole::text, ',[', found.tuples, ']]') AS json
    FROM unnest((SELECT $1::text[]), (SELECT $2::bigint[])) WITH ORDINALITY w (key, after, place)
      LEFT JOIN LATERAL (SELECT head_id, first_id FROM ${n.compactionHead} WHERE key = w.key LIMIT 1) h ON true,
      LATERAL (
        SELECT min(room) >= 0 IS NOT FALSE AS is_whole,
          string_agg(${messageTupleSql("1", "m.deliver_at")}, ',') FILTER (WHERE room >= 0) AS tuples
        FROM (
          SELECT *, (SELECT $3::bigint) - sum(bytes + ${historyMessageBytes}) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) AS room
          FROM ${n.messageLog} WHERE key = w.key AND id > w.after AND id >= h.first_id AND id <= h.head_id
          ORDER BY id LIMIT ${historyBytes / historyMessageBytes + 1}) m) found`;
  const params = [
    wanted.map(({ key }) => key),
    wanted.map(({ after }) => after),
    Math.floor(historyBytes / wanted.length),
  ];
  const found: (History | undefined)[] = [];
  for (const row of await readLog(db, topic, sql, params)) {
    const [place, headId, isWhole, tuples] = parseExact(row) as [number, number, boolean, MessageTuple[]];
    if (isWhole) found[place - 1] = { messages: tuples.map(toStoredMessage), lastId: headId || null };
  }
  return found;
}
