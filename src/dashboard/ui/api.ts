/** Requests to the router. */
import type { Json, StoredMessage } from "../../../mod.ts";
import { parseExact, stringifyExact } from "../../util/json-digits.ts";
import { errorHint, MAY_HAVE_ACTED } from "./hints.ts";

/** Sends a request to the router. `path` starts at the router's root, as in `/topics/orders/messages?limit=1`. */
export type Fetch = (path: string, init: RequestInit) => Response | Promise<Response>;

/** A result of the library after its trip through JSON. */
export type Wire<Value> = Value extends Date ? string
  : Value extends Json ? Value
  : { [Key in keyof Value]: Wire<Value[Key]> };

export type LogMessage = Wire<StoredMessage>;

export class ApiError extends Error {
  /** `status` is 0 when no reply came. */
  constructor(message: string, readonly status: number, readonly hint?: string) {
    super(message);
  }
}

export interface Api {
  get<Reply>(path: string, signal?: AbortSignal): Promise<Reply>;
  send<Reply>(
    method: "POST" | "PUT" | "PATCH" | "DELETE",
    path: string,
    body?: unknown,
    signal?: AbortSignal,
  ): Promise<Reply>;
  /** For a reply that is read as it arrives. */
  open(path: string, signal: AbortSignal): Promise<Response>;
}

/** A template tag that escapes each name, which may hold any character. */
export function path(parts: TemplateStringsArray, ...names: string[]): string {
  return String.raw({ raw: parts }, ...names.map(encodeURIComponent));
}

/** Leaves out what is empty. */
export function query(params: Record<string, string | number | undefined>): string {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== "");
  return given.length > 0 ? `?${new URLSearchParams(given as string[][])}` : "";
}

export function createApi(fetch: Fetch, token: string | undefined, onRefused?: () => void): Api {
  async function request(method: string, path: string, accept: string, rest: RequestInit): Promise<Response> {
    const headers: Record<string, string> = { accept };
    if (token) headers.authorization = `Bearer ${token}`;
    if (rest.body) headers["content-type"] = "application/json";
    // Only what changes nothing, such as a dry run, can be aborted.
    const unsure = method === "GET" || rest.signal ? undefined : MAY_HAVE_ACTED;
    let response: Response;
    try {
      response = await fetch(path, { method, headers, ...rest });
    } catch {
      throw new ApiError("The server did not answer.", 0, unsure);
    }
    if (response.ok) return response;
    if (response.status === 401) onRefused?.();
    // A proxy's error page is not JSON.
    const error = (await response.json().catch(() => undefined))?.error;
    throw typeof error?.message === "string"
      ? new ApiError(error.message, response.status, errorHint(error, unsure))
      : new ApiError(
        `The server answered with status ${response.status}.`,
        response.status,
        response.status >= 500 ? unsure : undefined,
      );
  }

  async function json<Reply>(method: string, path: string, rest: RequestInit): Promise<Reply> {
    const response = await request(method, path, "application/json", rest);
    if (response.status === 204) return undefined as Reply;
    return await (response.text().then(parseExact) as Promise<Reply>).catch(() => {
      throw new ApiError("The reply was cut short, or is not JSON.", 0, "A proxy may want you to sign in again.");
    });
  }

  return {
    get: (path, signal) => json("GET", path, { signal }),
    send: (method, path, body, signal) =>
      json(method, path, { body: method === "DELETE" ? undefined : stringifyExact(body ?? {}), signal }),
    open: (path, signal) => request("GET", path, "text/event-stream", { signal }),
  };
}
