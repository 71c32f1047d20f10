/** Recognises pgtopic/remote, which must be of the router's release. */
import type { Context } from "hono";
import { REMOTE_PROTOCOL } from "../model/remote-protocol.ts";
import { RouterError } from "./errors.ts";

/** Where clients before 0.3.0 send their requests. */
export const OLD_REMOTE_PATHS = ["/topics/:topic/store/*", "/topics/:topic/groups/:group/store/*"];

function protocolOf(c: Context): string | undefined {
  return /;\s*remote=(\w+)/.exec(c.req.header("Accept") ?? "")?.[1];
}

export function isRemote(c: Context): boolean {
  return protocolOf(c) !== undefined;
}

export function requireSameRelease(c: Context): void {
  if ((protocolOf(c) ?? REMOTE_PROTOCOL) !== REMOTE_PROTOCOL) throw otherRelease();
}

export function otherRelease(): RouterError {
  return new RouterError(
    "ROUTE_NOT_FOUND",
    "This pgtopic/remote client is of another release than its router",
    "Upgrade remote clients and their router together.",
  );
}
