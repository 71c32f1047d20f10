/** What a confirmation dialog shows, and what it does when confirmed. */
import type { ComponentChildren } from "preact";

/** Resolves to the sentence that tells the operator what was done. */
export type Act<Input> = (input: Input) => Promise<string>;

/** Gives the text of a form's field. */
export type Values = (name: string) => string;

/** The result of a dry run. */
export interface Plan {
  /** What would happen, and to how many messages. */
  effect: string;
  details?: (string | false)[];
  /** Why what was entered may be a mistake. */
  warning?: string | false;
  /** Messages would be lost. */
  loses?: boolean;
  /** Runs on confirmation. If more would be lost than was counted, nothing is done, and the dialog asks again. */
  hasGrown?(): Promise<boolean>;
  /** Does what was counted. Without it, there is nothing to do. */
  act?: Act<void>;
}

interface Wording {
  title: string;
  body?: ComponentChildren;
  /** The label of the button that goes ahead. */
  verb: string;
  destroys?: boolean;
  /** A name that has to be typed first, for what cannot be undone. */
  typed?: string;
}

/** It runs on opening and after each edit. It gives `null` while the form is incomplete. */
export type Planner = (values: Values, signal: AbortSignal) => Promise<Plan | null>;

/** Whatever loses or repeats messages has a `plan`, and cannot be confirmed until that is shown. */
export type Question = Wording & ({ act: Act<Values>; plan?: never } | { plan: Planner; act?: never });
