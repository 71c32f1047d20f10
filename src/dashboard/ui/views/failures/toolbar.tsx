/** The actions on a list of failures. Those for the ticked ones and those for all are separate, so no button changes its meaning. */
import type { VNode } from "preact";
import { number } from "../../format.ts";
import { AskButton } from "../../parts/actions.tsx";
import type { Question } from "../../question.ts";
import type { Action } from "./kinds.ts";

interface Props {
  actions: Action[];
  /** The ids on this page. */
  shown: number[];
  /** On any page. */
  ticked: number[];
  tick(ids: number[], on: boolean): void;
  /** Follows a verb. */
  all: string;
  question(action: Action, ids: number[]): Question;
}

export function Toolbar({ actions, shown, ticked, tick, all, question }: Props): VNode {
  const here = shown.filter((id) => ticked.includes(id)).length;
  const buttons = (which: string, ids: number[], idle: boolean): VNode[] =>
    actions.map((action) => (
      <AskButton
        key={action.path}
        tone={action.path === "discard" ? "danger" : undefined}
        idle={idle}
        question={() => question(action, ids)}
      >
        {action.verb} {which}
        {action.path === "run" && " now"}
      </AskButton>
    ));
  return (
    <div class="row toolbar">
      <label class="choice">
        <input
          type="checkbox"
          checked={here > 0 && here === shown.length}
          indeterminate={here > 0 && here < shown.length}
          onChange={(event) => tick(shown, event.currentTarget.checked)}
        />
        Select this page
      </label>
      {ticked.length > 0 && <button type="button" onClick={() => tick(ticked, false)}>Select none</button>}
      {ticked.length > here && <small>{number(ticked.length - here)} selected not shown here</small>}
      <div class="buttons">
        {ticked.length === 0 && <span class="buttons">{buttons(all, [], false)}</span>}
        <span class="buttons">
          {buttons(ticked.length > 0 ? `${number(ticked.length)} selected` : "selected", ticked, ticked.length === 0)}
        </span>
      </div>
    </div>
  );
}
