/**
 * Before 2.10.11, a server stores a message that takes its account over the storage limit, refuses it, and removes it.
 * That leaves a hole in the stream's numbers, as a loss does. So senders stop short of the limit, and receivers pass the
 * holes that are left when something else takes the room first.
 *
 * Such a server may also accept a message that just exceeds the stream's `max_bytes`, and drop the oldest to make room,
 * although the stream discards new ones. So senders stop short of that limit too.
 */
import type { JetStreamAccountStats, JetStreamClient, JetStreamManager } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/nats-core";

interface Account {
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
}

type Target = Account & Readonly<{ js: JetStreamClient; name: string; replicas: number; evicts: boolean }>;

/** More than the file store adds to a message's subject and body. */
const RECORD_BYTES = 64;
/** How much of `max_bytes` a sender fills. The rest is for other senders that have seen the same room. */
const STREAM_SHARE = 15 / 16;

function needsCare({ info }: NatsConnection): boolean {
  return (info?.version ?? "").localeCompare("2.10.11", "en", { numeric: true }) < 0;
}

/** The account's usage, if a refusal at its limit would leave a hole, and this user may read it. */
export async function holeProneUsage({ connection, manager }: Account): Promise<JetStreamAccountStats | undefined> {
  if (!needsCare(connection)) return undefined;
  try {
    const usage = await manager.getAccountInfo();
    const isLimited = [usage, ...Object.values(usage.tiers ?? {})].some((each) => each && each.limits.max_storage > 0);
    return isLimited ? usage : undefined;
  } catch (error) {
    if (((error as Error).cause as Error | undefined)?.name === "PermissionViolationError") return undefined;
    throw error;
  }
}

async function roomInStream({ connection, manager, name, evicts }: Target): Promise<number> {
  if (evicts || !needsCare(connection)) return Infinity;
  const { config, state } = await manager.streams.info(name);
  return config.max_bytes > 0 ? STREAM_SHARE * config.max_bytes - state.bytes : Infinity;
}

/** The message would take the account or the stream over its limit, and was not published. */
export class NoRoom extends Error {}

/** What a sender may still publish. */
export class Quota {
  readonly #stream: Target;
  /** Bytes whose publish has begun, and ended. */
  #begun = 0;
  #ended = 0;
  /** How far `#begun` may go. It is not known at first, or after a failure. */
  #limit: number | undefined;
  #whenFull = "";

  constructor(stream: Target) {
    this.#stream = stream;
  }

  /** Asks the server, unless it is known to need no care. */
  async refresh(): Promise<void> {
    if (this.#limit === Infinity) return;
    const counted = this.#ended;
    const [usage, inStream] = await Promise.all([holeProneUsage(this.#stream), roomInStream(this.#stream)]);
    // Releases differ in how they count replicas against a tier's limit.
    const inAccount = usage && usage.limits.max_storage > 0 ? usage.limits.max_storage - usage.storage : Infinity;
    const room = Math.min(inAccount, inStream * this.#stream.replicas);
    this.#limit = counted + room;
    this.#whenFull = room === inAccount ? "its account has reached its storage limit" : "it has reached its max_bytes";
  }

  async publish(subject: string, body: string): Promise<void> {
    const { js, replicas } = this.#stream;
    const limit = this.#limit ?? Infinity;
    const bytes = limit === Infinity
      ? 0
      : replicas * (subject.length + new TextEncoder().encode(body).length + RECORD_BYTES);
    if (this.#begun + bytes > limit) throw new NoRoom(this.#whenFull);
    this.#begun += bytes;
    try {
      // No Nats-Msg-Id: on NATS 2.9 each replica applies the duplicate window by its own clock, so one that catches up
      // can drop a copy that the others kept, and then numbers every later message differently.
      await js.publish(subject, body);
    } catch (error) {
      if (this.#limit === Infinity) this.#limit = undefined;
      throw error;
    } finally {
      this.#ended += bytes;
    }
  }
}
