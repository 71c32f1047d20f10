/** Resolves a position to a message id. */
import type { Queryable } from "../model/database.ts";
import type { Position } from "../model/position.ts";
import { selectLog } from "./read-log.ts";
import type { TopicShape } from "./topic-shape.ts";

/** Timestamps are taken just after ids are allocated, so they deviate from id order by much less than this. */
const MAX_SKEW_MS = 60_000;
const SCAN_IDS = 50_000;

/** The highest id that comes before the position. */
export async function idBefore(db: Queryable, topic: TopicShape, at: Position): Promise<number> {
  if (at === "earliest") return 0;
  if (at !== "latest" && "id" in at) return Math.max(0, at.id - 1);
  const [row] = await selectLog<{ id: number }>(
    db,
    topic,
    `SELECT coalesce(max(id), 0) AS id FROM ${topic.names.messageLog}`,
  );
  return at === "latest" ? row!.id : await idBeforeTime(db, topic, at.time, row!.id);
}

/** A group's cursor for the position. It is clamped to the end of the log, or the group would skip future messages. */
export async function cursorAt(db: Queryable, topic: TopicShape, at: Position): Promise<number> {
  const id = await idBefore(db, topic, at);
  return typeof at === "object" && "id" in at ? Math.min(id, await idBefore(db, topic, "latest")) : id;
}

/** The log has no index on time, which every produce would pay for. A binary search by id narrows the scan instead. */
async function idBeforeTime(db: Queryable, topic: TopicShape, at: Date, lastId: number): Promise<number> {
  const { names: n } = topic;
  let [low, high] = [0, lastId];
  while (high - low > SCAN_IDS) {
    const middle = low + Math.floor((high - low) / 2);
    const [row] = await selectLog<{ time: string }>(
      db,
      topic,
      `SELECT created_at AS time FROM ${n.messageLog} WHERE id >= $1::bigint AND id <= $2::bigint ORDER BY id LIMIT 1`,
      [middle, high],
    );
    if (row && Date.parse(row.time) < at.getTime() - MAX_SKEW_MS) low = middle;
    else high = middle;
  }
  const [first] = await selectLog<{ id: number }>(
    db,
    topic,
    `SELECT id FROM ${n.messageLog} WHERE id > $1::bigint AND created_at >= $2::timestamptz ORDER BY id LIMIT 1`,
    [low, at],
  );
  return first ? first.id - 1 : lastId;
}
