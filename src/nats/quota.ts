/**
 * Before 2.10.11, a server stores a message that takes its account over the storage limit, refuses it, and removes it.
 * That leaves a hole in the stream's numbers, as a loss does. So senders stop short of the limit, and receivers pass the
 * holes that are left when something else takes the room first.
 */
import type { JetStreamAccountStats, JetStreamClient, JetStreamManager } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/nats-core";

interface Account {
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
}

type Target = Account & { readonly js: JetStreamClient; readonly replicas: number };

/** More than the file store adds to a message's subject and body. */
const RECORD_BYTES = 64;

/** The account's usage, if a refusal at its limit would leave a hole, and this user may read it. */
export async function holeProneUsage({ connection, manager }: Account): Promise<JetStreamAccountStats | undefined> {
  if ((connection.info?.version ?? "").localeCompare("2.10.11", "en", { numeric: true }) >= 0) return undefined;
  try {
    const usage = await manager.getAccountInfo();
    const isLimited = [usage, ...Object.values(usage.tiers ?? {})].some((each) => each && each.limits.max_storage > 0);
    return isLimited ? usage : undefined;
  } catch (error) {
    if (((error as Error).cause as Error | undefined)?.name === "PermissionViolationError") return undefined;
    throw error;
  }
}

/** What a sender may still publish. */
export class Quota {
  readonly #stream: Target;
  /** Bytes whose publish has begun, and ended. */
  #begun = 0;
  #ended = 0;
  /** How far `#begun` may go. It is not known at first, or after a failure. */
  #limit: number | undefined;

  constructor(stream: Target) {
    this.#stream = stream;
  }

  /** Asks the server, unless it is known to need no care. */
  async refresh(): Promise<void> {
    if (this.#limit === Infinity) return;
    const counted = this.#ended;
    const usage = await holeProneUsage(this.#stream);
    // Releases differ in how they count replicas against a tier's limit.
    this.#limit = usage && usage.limits.max_storage > 0 ? counted + usage.limits.max_storage - usage.storage : Infinity;
  }

  async publish(subject: string, body: string): Promise<void> {
    const { js, replicas } = this.#stream;
    const limit = this.#limit ?? Infinity;
    const bytes = limit === Infinity
      ? 0
      : replicas * (subject.length + new TextEncoder().encode(body).length + RECORD_BYTES);
    if (this.#begun + bytes > limit) throw new Error("its account has reached its storage limit");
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
