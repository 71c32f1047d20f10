import type { Capabilities, Database } from "../model/database.ts";
import type { ErrorListener } from "../model/handler-errors.ts";
import type { Log } from "../model/logger.ts";
import type { Release } from "./install/release.ts";
import type { SystemNames } from "./names.ts";

/** The steps at which a race test can pause a client. */
export type Operation =
  | "append"
  | "claim"
  | "settle"
  | "set-paused"
  | "retention-pass"
  | "retention-lock-log"
  | "retention-lock-groups"
  | "retention-delete"
  | "erase"
  | "destroy-partitions"
  | "migration"
  | "migration-commit";

/** What every operation of one client shares. */
export interface Context<Native = unknown> {
  readonly database: Database<Native>;
  readonly capabilities: Capabilities;
  readonly schema: string;
  readonly names: SystemNames;
  readonly release: Release;
  readonly identity: string;
  readonly log: Log;
  readonly onError?: ErrorListener | undefined;
  readonly notify: boolean;
  readonly maxPayloadBytes: number;
  readonly retryForMs: number;
  readonly queryTimeoutMs: number;
  /** Set only by race tests. It is awaited just before the operation's SQL is sent, and a rejection fails it. */
  readonly before?: (operation: Operation) => Promise<void>;
}
