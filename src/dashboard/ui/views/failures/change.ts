/** Redriving, discarding and running now, after a dry run. */
import type { Api } from "../../api.ts";
import { clip, count, localTime, number } from "../../format.ts";
import type { Question } from "../../question.ts";
import { measureNow } from "../../snapshot.ts";
import type { Action, FailureFilter, FailureKind } from "./kinds.ts";

export interface Change {
  kind: FailureKind;
  action: Action;
  topic: string;
  group: string;
  listPath: string;
  /** The ticked ones. With none, all that the filter matches. */
  ids: number[];
  filter: FailureFilter;
  onDone(): void;
}

export function changeQuestion(
  api: Api,
  { kind, action, topic, group, listPath, ids, filter, onDone }: Change,
): Question {
  const chosen: FailureFilter & { ids?: number[]; all?: true } = ids.length > 0 ? { ids } : { ...filter, all: true };
  const loses = action.path === "discard";
  return {
    title: `${action.verb} ${kind.nouns[1]} of ${group}?`,
    verb: action.verb,
    destroys: loses,
    body: ids.length === 0
      ? `All, on every page${describe(filter, kind)}.`
      : `Selected: ${clip(ids.toSorted((a, b) => a - b).join(", "), 200)}`,
    async plan(_values, signal) {
      // One that dies while the dialog is open has not been counted, and is left alone.
      const { now } = await measureNow(api, topic, signal);
      const until = new Date(Math.min(now, Date.parse(chosen.until ?? "") || now)).toISOString();
      const selection = kind.path === "dead" ? { ...chosen, until } : chosen;
      const dryRun = (path: Action["path"]): Promise<number> =>
        api.send("POST", `${listPath}/${path}`, { ...selection, dryRun: true }, signal);
      const changed = await dryRun(action.path);
      const listed = action.path === "redrive" ? await dryRun("discard") : changed;
      const [stranded, gone] = [listed - changed, ids.length - listed];
      return {
        effect: `${count(changed, ...kind.nouns)} ${action.effect}.`,
        details: [
          changed > 0 && action.explain(group),
          stranded > 0 && `${number(stranded)} of a type that the group no longer lists will stay dead.`,
          gone > 0 && `${number(gone)} of those selected ${gone === 1 ? "is" : "are"} no longer in the list.`,
        ],
        loses,
        act: changed === 0 ? undefined : async () => {
          const done = await api.send<number>("POST", `${listPath}/${action.path}`, { ...selection, limit: changed });
          onDone();
          return `${action.past} ${count(done, ...kind.nouns)}.`;
        },
      };
    },
  };
}

function describe({ error, errorKind, since, until }: FailureFilter, { failed }: FailureKind): string {
  const period = [since && ` from ${localTime(since)}`, until && ` up to ${localTime(until)}`].filter(Boolean).join("");
  return [
    errorKind && `, whose error is of the kind "${errorKind}"`,
    error && `, whose error contains "${clip(error, 200)}"`,
    period && `, that ${failed.toLowerCase()}${period}`,
  ].filter(Boolean).join("");
}
