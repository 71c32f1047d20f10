import type { Consumer } from "../consume/consumer.ts";
import { logFailures } from "../consume/failures.ts";
import type { Handler, HandlerContext } from "../consume/handler.ts";
import type { Member } from "../consume/member.ts";
import { invalidArgument } from "../model/errors.ts";
import type { Claim } from "../model/lease.ts";
import type { Message } from "../model/message.ts";
import type { GroupCancelTarget, Outcome, WaitOptions } from "../model/outcome.ts";
import type { TopicDefinition } from "./definition.ts";

/** A consumer group with its handlers, for `client.worker`. */
export interface TypedGroup<Received = unknown, Result = unknown> {
  readonly topic: string;
  readonly name: string;
  /** Resolves when the group has finished the message, or at the timeout. The worker may be another process. */
  waitFor(id: number, options?: WaitOptions): Promise<Outcome<Result>>;
  /** Cancels what is unread, waiting, retrying or running, for this group alone. Resolves to how many. */
  cancel(target: GroupCancelTarget): Promise<number>;
  /** The lower level, for `pull` or the harness's `crash`. */
  readonly consumer: Pick<Consumer<Received>, "pull" | "settle" | "extend">;
}

/** All that a group holds. A wrapper such as `instrument` copies it, with a consumer of its own. */
export interface RunnableGroup extends TypedGroup<Message> {
  readonly consumer: Consumer;
  readonly handler: Handler<Message, HandlerContext>;
  /** A function, so that logging a group does not print its client. */
  origin(): { definition: TopicDefinition; member: Member; host: object };
}

export function checkGroup(given: unknown, host: object): RunnableGroup {
  const group = given as RunnableGroup | null;
  if (typeof group?.origin === "function" && group.origin().host === host) return group;
  throw invalidArgument(
    `Invalid worker: it was given ${group?.origin ? "another client's group" : "something that is not a group"}`,
    "List what client.topic(Topic).group(name, options, handlers) returns, on the worker's own client.",
  );
}

/** Declares the group and reports its state, without taking a message. */
export async function peek(group: RunnableGroup): Promise<Claim> {
  const { member } = group.origin();
  return logFailures(member, await member.group.claim({ max: 0, ownLeases: [] }));
}
