import type { PgTopicError } from "../model/errors.ts";
import type { PresenceReport } from "../model/lease.ts";
import { randomId } from "../util/random.ts";
import { logFields, type Member } from "./member.ts";

/** A long-running consumer's membership of its group. While it lasts, the group's declaration cannot change. */
export class Presence implements PresenceReport {
  readonly id: string = randomId();
  readonly ttlMs: number;
  joined = false;
  #waiting = false;
  readonly #member: Member;

  constructor(member: Member) {
    this.#member = member;
    this.ttlMs = member.settings.lease + 2 * member.settings.pollInterval;
  }

  onClaim(): void {
    if (this.#waiting) this.#member.log("info", "The group has its new declaration", logFields(this.#member));
    this.#waiting = false;
    this.joined = true;
  }

  /** Logs, once, that the consumer waits for the old declaration to go out of use. */
  onConflict(conflict: PgTopicError): void {
    if (this.#waiting) return;
    this.#waiting = true;
    const fields = { ...logFields(this.#member), reason: conflict.message };
    this.#member.log("warn", "Waiting to change the group's declaration", fields);
  }

  async leave(): Promise<void> {
    if (this.joined || this.#waiting) await this.#member.group.leave(this.id);
  }
}
