/** A stream that loses its tail, in a power failure or a restore, reuses sequence numbers. Their timestamps show it. */
import { mismatch, stateOf, type StreamHandle } from "./config.ts";
import { Unconfirmed } from "./outage.ts";

/** A place in a stream. */
export interface Mark {
  sequence: number;
  /** When the stream stored that message, in microseconds, if it is known. */
  stamp: number | null;
}

/** Where the stream ends, and the server that says so. */
export interface End extends Mark {
  leader: string | undefined;
}

const LOST_DATA_HINT = "It has lost data, or was restored from a backup. Delete it, create it again, and seek its " +
  "senders' groups back to send what is missing.";

export async function endOf(stream: StreamHandle): Promise<End> {
  const { last_seq: sequence, last_ts: time, leader } = await stateOf(stream);
  return { sequence, stamp: toStamp(time), leader };
}

/** Throws unless the stream's history still leads through the mark. A leader may be slow to apply what replicas have. */
export async function assertReaches(stream: StreamHandle, mark: Mark, end: End): Promise<void> {
  const { sequence } = mark;
  if (end.sequence < sequence) {
    const problem = `ends at message ${end.sequence}, but was received up to ${sequence}`;
    throw new Unconfirmed(mismatch(stream.name, problem, LOST_DATA_HINT));
  }
  if (await leaderDisagrees(stream, mark)) {
    throw mismatch(stream.name, `has another message ${sequence} than the one that was received`, LOST_DATA_HINT);
  }
}

export async function leaderDisagrees(stream: StreamHandle, { sequence, stamp }: Mark): Promise<boolean> {
  if (stamp === null) return false;
  const message = await stream.manager.streams.getMessage(stream.name, { seq: sequence });
  // Stamps that 0.2.0 stored were rounded.
  return message !== null && Math.abs(toStamp(message.timestamp) - stamp) > 1;
}

function toStamp(time: string): number {
  const fraction = /\.(\d+)/.exec(time)?.[1] ?? "";
  return Date.parse(time) * 1000 + Number(fraction.padEnd(6, "0").slice(3, 6));
}
