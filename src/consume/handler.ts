import type { Transaction } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import type { Message } from "../model/message.ts";

export interface HandlerContext {
  /** Aborts when the handler times out, its message is cancelled, its lease is lost, or the consumer's `stopTimeout` has passed. */
  readonly signal: AbortSignal;
  /** The name that the consumer was given. It is optional only so that a test can call a handler without it. */
  readonly topic?: string;
  /** The database's time, without a statement. In a test it is the harness's clock. */
  readonly now: () => Date;
  /** Reports JSON for `waitFor` to show, and returns at once. In a batch it is for every message. */
  readonly progress: (value: unknown) => void;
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

/** What a handler that calls a service knows of it. A consumer keeps to it from the first time that it runs the handler. */
export interface HandlerPolicy {
  /** These two apply where the consumer's options are silent. Durations are in milliseconds. */
  readonly retry: { attempts: number; maxBackoff: number };
  readonly breaker: { failures: number; probeEvery: number };
  /** Whether an error asks the whole consumer to wait, which uses no attempts. The reason is logged. */
  pauseFor(error: unknown): { ms: number; reason: string } | undefined;
}

/** A function that wraps the handler takes its policy with `Object.assign`. */
export function policyOf(handler: Handler): HandlerPolicy | undefined {
  return typeof handler === "function" ? (handler as { policy?: HandlerPolicy }).policy : undefined;
}

export function checkHandler(handler: unknown): Handler {
  if (typeof handler === "function" || typeof (handler as { batch?: unknown } | null)?.batch === "function") {
    return handler as Handler;
  }
  throw invalidArgument("Invalid handler", "Pass (message, context) => … or { batch: (messages, context) => … }.");
}
