import type { Transaction } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import type { Message } from "../model/message.ts";

export interface HandlerContext {
  /** Aborts when the handler times out, its lease is lost, or the consumer's `stopTimeout` has passed. */
  readonly signal: AbortSignal;
  /** The name that the consumer was given. It is optional only so that a test can call a handler without it. */
  readonly topic?: string;
}

export interface TransactionalContext<Native = unknown> extends HandlerContext {
  /** Writes made here commit atomically with the message's acknowledgement. */
  readonly tx: Transaction<Native>;
}

export type BatchContext<Context = HandlerContext> = Context & {
  /** Fails one message as throwing would, and leaves the others alone. Later ones of its key run again after it. */
  fail(message: { id: number }, error: unknown): void;
};

/** Returning settles a message, and throwing retries it. A batch handler that throws fails its whole batch. */
export type Handler<Received = Message, Context = HandlerContext> =
  | ((message: Received, context: Context) => unknown)
  | { batch(messages: Received[], context: BatchContext<Context>): unknown };

export function checkHandler(handler: unknown): Handler {
  if (typeof handler === "function" || typeof (handler as { batch?: unknown } | null)?.batch === "function") {
    return handler as Handler;
  }
  throw invalidArgument("Invalid handler", "Pass (message, context) => … or { batch: (messages, context) => … }.");
}
