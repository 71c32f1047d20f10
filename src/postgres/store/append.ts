/** Sends a batch of entries to the topic's produce function: one statement, all or nothing. */
import type { TransactionLike } from "../../model/database.ts";
import { assertFits, atIndex, type Conflict, type Entry, type ProduceResult } from "../../model/entry.ts";
import { hasCode, invalidArgument, PgTopicError } from "../../model/errors.ts";
import { LANES } from "../../model/message.ts";
import type { AppendOptions } from "../../model/store.ts";
import { randomId } from "../../util/random.ts";
import { quote } from "../../util/text.ts";
import type { Context } from "../context.ts";
import {
  driverCode,
  isLockTimeout,
  isOutage,
  isRefusal,
  REPAIR_HINT,
  REUSED_KEY_HINT,
  toPgTopicError,
  unavailable,
} from "../database-errors.ts";
import { callTopic } from "../guard.ts";
import { roundTrip } from "../retry.ts";
import { execute, type Param } from "../sql.ts";
import { hasHeads, type ResolvedTopic } from "../topic-shape.ts";

/** How many times an append outside a caller's transaction waits for a new partition, about two seconds each. */
const PARTITION_TRIES = 5;
const UNIQUE_VIOLATION = "23505";
/** What an insert gets on a connection that has missed the new partition. */
const NO_PARTITION = "23514";

/** A duplicate has no id, and that of its original instead. A message whose condition failed has its key's last id. */
type Listed = Record<"ids" | "originals", (number | null)[]> & { lastIds?: (number | null)[] };
/** The first of consecutive ids, or each message's, or null if a partition could not be created. */
type ProduceReply = number | Listed | null;

interface Sending {
  batchKey: string | null;
  /** Whether the batch key may have been sent before. */
  mayRepeat: boolean;
  lockWaitMs?: number | undefined;
}

type Column = (entry: Entry) => string | number | undefined;

/** In the order of the produce functions' arguments. */
const COLUMNS: Column[] = [
  (entry) => entry.options.key,
  (entry) => entry.options.routingKey,
  (entry) => entry.options.tenant,
  (entry) => entry.headers,
  (entry) => entry.options.rank,
  (entry) => entry.options.delay,
  (entry) => entry.options.deliverAt?.toISOString(),
  storedKey,
];
const BATCH_COLUMNS: Column[] = [
  (entry) => entry.fingerprint,
  (entry) => entry.options.replace ? "true" : undefined,
  (entry) => entry.options.maxDelay,
];
const JOB_COLUMNS: Column[] = [
  (entry) => LANES[entry.options.priority ?? "normal"] || undefined,
  (entry) => entry.options.expiresIn,
  (entry) => entry.options.expiresAt?.toISOString(),
];

/** Inside the caller's transaction, which is never retried. A database error reaches the caller as the driver's own. */
export async function appendIn(
  context: Context,
  tx: TransactionLike,
  topic: ResolvedTopic,
  entries: readonly Entry[],
): Promise<ProduceResult[]> {
  try {
    return await send(context, tx, topic, entries, { batchKey: null, mayRepeat: false });
  } catch (error) {
    if (isRefusal(error)) throw toPgTopicError(error);
    // With no batch key, the log's primary key is the only one that can be violated.
    if (driverCode(error) !== UNIQUE_VIOLATION) throw error;
    const message = `The sequence ${topic.names.messageIds} gave an id that is already in the log`;
    throw new PgTopicError("SEQUENCE_BEHIND", message, { hint: REPAIR_HINT, cause: error });
  }
}

/**
 * In a transaction of its own. The batch has an idempotency key, so a retry after a lost reply stores nothing twice.
 */
export async function append(
  context: Context,
  topic: ResolvedTopic,
  entries: readonly Entry[],
  { retryForMs = context.retryForMs, lockWaitMs, batchKey: givenKey }: AppendOptions & {
    batchKey?: string | undefined;
  } = {},
): Promise<ProduceResult[]> {
  const { inTransaction } = context.capabilities;
  // A client that was made on the caller's transaction never sends a batch again.
  const batchKey = givenKey ?? (inTransaction ? null : newBatchKey());
  let sends = givenKey === undefined ? 0 : 1;
  let mayBeStored = false;
  async function attempt(db: TransactionLike): Promise<ProduceResult[]> {
    const mayRepeat = sends++ > 0;
    // A timeout would abort the caller's transaction. And a lock may be that of an earlier try.
    const waitMs = inTransaction || mayBeStored ? undefined : lockWaitMs;
    try {
      return await send(context, db, topic, entries, { batchKey, mayRepeat, lockWaitMs: waitMs });
    } catch (error) {
      // A batch that is sent again has its connection check the list of partitions first.
      if (driverCode(error) === NO_PARTITION && !mayRepeat) return await attempt(db);
      if (waitMs && isLockTimeout(error) && locksKeys(topic, entries)) throw keyLocked(topic);
      if (driverCode(error) === UNIQUE_VIOLATION) {
        await execute(db, `SELECT ${topic.names.schema}.assert_sequence(${topic.id})::text`);
        // An earlier attempt, whose reply was lost, has committed meanwhile. The next one finds its result.
        mayBeStored = true;
        throw unavailable("an earlier try was still under way", error);
      }
      mayBeStored ||= isOutage(error);
      if (!mayBeStored) throw error;
      // A refusal would tell the caller that nothing was stored, and it might send the messages under a new key.
      const { retryable, message } = toPgTopicError(error);
      throw retryable ? error : unavailable(message, error);
    }
  }
  for (let tries = 1;; tries++) {
    try {
      return await roundTrip(retryForMs === context.retryForMs ? context : { ...context, retryForMs }, attempt);
    } catch (error) {
      if (!hasCode(error, "TOPIC_BUSY") || error.details?.keyLocked || tries === PARTITION_TRIES) throw error;
    }
  }
}

function locksKeys(topic: ResolvedTopic, entries: readonly Entry[]): boolean {
  return entries.some(({ options: { key, replace, idempotencyKey } }) =>
    replace || idempotencyKey !== undefined || (key !== undefined && hasHeads(topic))
  );
}

function keyLocked({ name }: ResolvedTopic): PgTopicError {
  return new PgTopicError(
    "TOPIC_BUSY",
    `An open transaction has produced this key or idempotency key to ${quote(name)}`,
    {
      hint: "Nothing was stored. Try again once it has ended. pg_stat_activity lists open transactions.",
      details: { keyLocked: true },
    },
  );
}

/** It starts with the time, so that new keys land on one index page instead of dirtying them all. */
function newBatchKey(): string {
  return `\\x${Date.now().toString(16).padStart(12, "0")}${randomId()}`;
}

async function send(
  context: Context,
  db: TransactionLike,
  topic: ResolvedTopic,
  entries: readonly Entry[],
  sending: Sending,
): Promise<ProduceResult[]> {
  assertFits(topic, entries);
  const { unique, indexes } = deduplicate(entries);
  if (context.before) await context.before("append");
  const [row] = await callTopic<{ reply: string }>(db, topic, ...produceCall(context, topic, unique, sending));

  const reply = JSON.parse(row!.reply) as ProduceReply;
  if (reply === null) throw await partitionBlocked(db, topic);
  let firstUnseen = 0;
  return entries.map((_entry, place): ProduceResult | Conflict => {
    const index = indexes?.[place] ?? place;
    const repeat = index < firstUnseen;
    if (!repeat) firstUnseen++;
    const id = typeof reply === "number" ? reply + index : reply.ids[index];
    if (id) return { id, duplicate: repeat };
    const { originals, lastIds } = reply as Listed;
    const original = originals[index];
    return original ? { id: original, duplicate: true } : { id: lastIds![index]!, duplicate: false, conflict: true };
  });
}

async function partitionBlocked(db: TransactionLike, { id, name, names: n }: ResolvedTopic): Promise<PgTopicError> {
  const [row] = await execute<{ blockers: string }>(db, `SELECT ${n.schema}.partition_blockers(${id}) AS blockers`);
  const message = `Topic ${quote(name)} needs a new partition, and its log is locked by ${row!.blockers}`;
  return new PgTopicError("TOPIC_BUSY", message, {
    hint: "Nothing was stored, and your transaction still works. Try again when that transaction has ended; a " +
      "larger partitionSize makes this rarer.",
  });
}

function produceCall(
  { notify }: Context,
  topic: ResolvedTopic,
  entries: readonly Entry[],
  { batchKey, mayRepeat, lockWaitMs }: Sending,
): [sql: string, params: Param[]] {
  const { names: n } = topic;
  const [first] = entries as [Entry];
  const { name, version } = first.type;
  const common = [batchKey, notify && entries.some(({ condition }) => condition?.notify !== false), name, version];
  const locks = locksKeys(topic, entries);
  const locksOtherwise = topic.compacted || first.options.replace || first.options.idempotencyKey !== undefined;
  if (entries.length === 1 && !mayRepeat && !locksOtherwise && JOB_COLUMNS.every((get) => get(first) === undefined)) {
    const [key, ...rare] = [...COLUMNS.map((get) => get(first)), ...locks ? [expected(first), lockWaitMs] : []];
    // A parameter costs the driver and the server time, even if it is null.
    const isPlain = !locks && rare.every((value) => value === undefined);
    const rest = isPlain
      ? "NULL, NULL, NULL, NULL, NULL, NULL, NULL"
      : `$7, $8, $9, $10::bigint, $11::bigint, $12::timestamptz, $13${locks ? ", $14::bigint, $15::integer" : ""}`;
    return [
      `SELECT ${n.produceOne}($1::bytea, $2::boolean, $3, $4::bigint, $5, $6, ${rest}) AS reply`,
      [...common, first.payload, key, ...isPlain ? [] : rare],
    ];
  }
  // Messages without options of their own share one object, which need be searched only once.
  const distinct = entries.filter((entry, index) => index === 0 || entry.options !== entries[index - 1]!.options);
  const toArray = (get: Column): Param =>
    distinct.some((entry) => get(entry) !== undefined) ? entries.map((entry) => get(entry) ?? null) : null;
  const columns = [...COLUMNS, ...BATCH_COLUMNS].map(toArray);
  const isMixed = entries.some(({ type }) => type.name !== name || type.version !== version);
  const types = isMixed
    ? [entries.map(({ type }) => type.name), entries.map(({ type }) => type.version)]
    : [null, null];
  return [
    `SELECT ${n.produce}($1::bytea, $2::boolean, $3, $4::bigint, $5, $6::text[], $7::text[], $8::text[], $9::text[],
       $10::bigint[], $11::bigint[], $12::timestamptz[], $13::text[], $14::text[], $15::boolean[], $16::bigint[],
       $17::integer, $18::boolean, $19::text[], $20::bigint[], $21::integer, $22::bigint[], $23::integer[],
       $24::smallint[], $25::bigint[], $26::timestamptz[]) AS reply`,
    [
      ...common,
      entries.map((entry) => entry.payload).join("\n"),
      ...columns,
      entries.length,
      mayRepeat,
      ...types,
      locks ? lockWaitMs : null,
      ...conditionColumns(entries),
      ...JOB_COLUMNS.map(toArray),
    ],
  ];
}

/** As SQL has it: 0 for a key with no message, and null for no condition. */
function expected({ condition }: Entry): number | null {
  return condition?.expect === undefined ? null : condition.expect ?? 0;
}

/** What each entry expects, and a number that only the entries of one append share. */
function conditionColumns(entries: readonly Entry[]): [Param, Param] {
  if (entries.every((entry) => expected(entry) === null)) return [null, null];
  let number = 0;
  return [
    entries.map(expected),
    entries.map(({ condition }, index) => condition === entries[index - 1]?.condition ? number : ++number),
  ];
}

/** As JSON any text is storable, and different texts stay different. No key can spell a scope, which comes before it. */
function storedKey({ options: { idempotencyKey }, keyScope }: Entry): string | undefined {
  if (idempotencyKey === undefined) return undefined;
  return (keyScope ? JSON.stringify(keyScope) : "") + JSON.stringify(idempotencyKey);
}

/**
 * Of entries that share an idempotency key, only the first is sent. `indexes` maps each entry to its index in `unique`,
 * and is left out if no entry has such a key.
 */
function deduplicate(entries: readonly Entry[]): { unique: readonly Entry[]; indexes?: number[] } {
  if (entries.every(({ options }) => options.idempotencyKey === undefined)) return { unique: entries };
  const unique: Entry[] = [];
  const seen = new Map<string, number>();
  const indexes = entries.map((entry, index) => {
    const key = storedKey(entry);
    if (key !== undefined) {
      const earlier = seen.get(key);
      if (earlier !== undefined) {
        const { fingerprint, condition } = unique[earlier]!;
        // The earlier one may lose. An error with an index has the calls sent apart.
        if (condition && condition !== entry.condition) {
          throw atIndex(invalidArgument("Two appends share an idempotency key", "Send them one by one."), index);
        }
        if (!fingerprint || !entry.fingerprint || fingerprint === entry.fingerprint) return earlier;
        throw new PgTopicError("IDEMPOTENCY_KEY_REUSED", "The Idempotency-Key was used for other messages", {
          hint: REUSED_KEY_HINT,
        });
      }
      seen.set(key, unique.length);
    }
    return unique.push(entry) - 1;
  });
  return { unique, indexes };
}
