/** How retries and dead letters differ. */
import type { DeadLetter, Retry } from "../../../../../mod.ts";
import type { Wire } from "../../api.ts";
import type { GroupState } from "../../snapshot.ts";

export type Failed = Wire<DeadLetter & Partial<Retry>>;

/** As the routes take it. */
export type FailureFilter = Partial<Record<"error" | "errorKind" | "since" | "until", string>>;

export interface Action {
  /** The last part of its route. */
  path: "redrive" | "discard" | "run";
  verb: string;
  past: string;
  /** Follows "3 dead letters". */
  effect: string;
  explain(group: string): string;
}

export interface FailureKind {
  /** Its tab, and its part of a route. */
  path: "dead" | "retries";
  title: string;
  nouns: [one: string, many: string];
  /** Comes before "since" and "until". */
  failed: string;
  about: string;
  countOf(group: GroupState): number;
  actions: Action[];
}

export const DEAD: FailureKind = {
  path: "dead",
  title: "Dead letters",
  nouns: ["dead letter", "dead letters"],
  failed: "Died",
  about: "A message lands here when it has used up its attempts, or failed for good.",
  countOf: (group) => group.dead,
  actions: [{
    path: "redrive",
    verb: "Redrive",
    past: "Redrove",
    effect: "will be delivered again",
    explain: (group) => `${group} gets each with all its attempts.`,
  }, {
    path: "discard",
    verb: "Discard",
    past: "Discarded",
    effect: "will be discarded",
    explain: (group) => `${group} will never handle them. The messages stay in the log.`,
  }],
};

export const RETRIES: FailureKind = {
  path: "retries",
  title: "Retries",
  nouns: ["retry", "retries"],
  failed: "Failed",
  about: "A message is listed here while it waits for its next attempt.",
  countOf: (group) => group.retrying,
  actions: [{
    path: "run",
    verb: "Run",
    past: "Ended the wait of",
    effect: "will be due at once",
    explain: () => "Each uses one of the attempts that it has left, so mend the cause first.",
  }],
};
