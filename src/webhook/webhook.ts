import * as v from "valibot";
import type { HandlerContext } from "../consume/handler.ts";
import { check } from "../model/check.ts";
import { describeError } from "../model/describe-error.ts";
import { invalidArgument } from "../model/errors.ts";
import { PermanentError } from "../model/handler-errors.ts";
import type { Message } from "../model/message.ts";
import { callback, duration, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import type { Json } from "../util/json.ts";
import { exactPayload, stringifyExact } from "../util/json-digits.ts";
import { onAbort, within } from "../util/timers.ts";
import { POLICY } from "./policy.ts";
import { failureOf } from "./reply.ts";
import { createSigner, decodeSecret } from "./signature.ts";

export interface WebhookOptions {
  url: string | URL;
  /** `whsec_` and 24 to 64 bytes in base64. With several, a request is signed with each, so that one can be replaced. */
  secret: string | readonly string[];
  /** How long the endpoint has to answer. Default 15 seconds. */
  timeout?: Duration;
  /** Default: the global one. */
  fetch?: ((url: string, init: RequestInit) => Response | Promise<Response>) | undefined;
}

/** What the endpoint receives. The first three fields are those that the specification recommends. */
export interface WebhookBody<Payload = Json>
  extends Pick<Message, "id" | "version" | "key" | "routingKey" | "tenant" | "headers"> {
  /** The message's name. */
  type: string | null;
  /** When the message was produced, as ISO text. */
  timestamp: string;
  data: Payload;
}

export interface Webhook {
  (message: Message, context?: HandlerContext): Promise<void>;
  /** For the consumer. A handler that wraps this one passes it on with `Object.assign(wrapper, webhook)`. */
  readonly policy: unknown;
}

const SECRET_BYTES = { min: 24, max: 64 };

/**
 * A handler that POSTs each message, signed by the Standard Webhooks specification. Unless its consumer says otherwise,
 * it has a breaker, and retries for three days.
 */
export function webhook(given: WebhookOptions): Webhook {
  const { timeout, fetch = globalThis.fetch } = check(
    options({
      url: v.unknown(),
      secret: v.unknown(),
      timeout: v.optional(duration(1), "15s"),
      fetch: v.optional(callback<WebhookOptions["fetch"]>()),
    }),
    given,
    "webhook options",
  );
  const url = checkUrl(given.url);
  const sign = createSigner(checkSecrets(given.secret));

  async function send(message: Message, context?: HandlerContext): Promise<void> {
    const body = bodyOf(message);
    const id = await idOf(message, context?.topic);
    const timestamp = String(Math.floor(Date.now() / 1000));
    const headers = {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": await sign(`${id}.${timestamp}.${body}`),
    };
    const controller = new AbortController();
    const { signal } = controller;
    const forget = onAbort(context?.signal, () => controller.abort(context!.signal.reason));
    let failure: Error | undefined;
    try {
      const reply = Promise.resolve(fetch(url.href, { method: "POST", headers, body, redirect: "manual", signal }));
      const response = await within(timeout, reply, () => {
        throw new Error(`no reply within ${timeout} ms`);
      });
      failure = await failureOf(response, url.host);
    } catch (error) {
      controller.abort();
      context?.signal.throwIfAborted();
      // It is not kept as the cause. Some runtimes quote the URL, whose path or query may be a secret too.
      failure = new Error(
        `The request to ${url.host} failed: ${describeError(error).replaceAll(url.href, url.origin)}`,
      );
    } finally {
      forget();
    }
    if (failure) throw failure;
  }
  return Object.assign(send, { policy: POLICY });
}

function bodyOf(message: Message): string {
  const { name, createdAt, id, version, key, routingKey, tenant, headers } = message;
  const data = exactPayload(message) ?? null;
  const about = { id, version, key, routingKey, tenant, headers };
  const body: WebhookBody<unknown> = { type: name, timestamp: createdAt.toISOString(), data, ...about };
  try {
    return stringifyExact(body);
  } catch (cause) {
    throw new PermanentError("The schema's output is not JSON. Give the consumer AnyMessage, or a plain type", {
      cause,
    });
  }
}

/** Ids start from 1 in every topic, and again in one that is registered anew, and endpoints drop an id they have seen. */
async function idOf({ id, createdAt }: Message, topic = ""): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${createdAt.getTime()} ${topic}`));
  const hex = Array.from(new Uint8Array(digest, 0, 10), (byte) => byte.toString(16).padStart(2, "0")).join("");
  return `msg_${hex}_${id}`;
}

function checkUrl(given: string | URL): URL {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw invalidArgument(
    "Invalid webhook options: url must be an http or https URL, with no user or password",
    "The signature authenticates each request. To add a header, give a fetch of your own.",
  );
}

function checkSecrets(given: unknown): Uint8Array<ArrayBuffer>[] {
  const { min, max } = SECRET_BYTES;
  const secrets = [given].flat().map((secret) => decodeSecret(secret) ?? new Uint8Array());
  if (secrets.length > 0 && secrets.every(({ length }) => length >= min && length <= max)) return secrets;
  throw invalidArgument(
    `Invalid webhook options: secret must be "whsec_" and ${min} to ${max} bytes in base64, or a list of such`,
    "Make one with: echo whsec_$(openssl rand -base64 32)",
  );
}
