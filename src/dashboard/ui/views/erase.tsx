/** Erasing a key or a tenant. */
import type { VNode } from "preact";
import { type Api, path } from "../api.ts";
import { clip, count } from "../format.ts";
import { toField } from "../input.ts";
import { AskButton } from "../parts/actions.tsx";
import type { Question } from "../question.ts";
import { useScopeForAllGroups, useSession } from "../session.ts";

interface Target {
  topic: string;
  field: "key" | "tenant";
  value: string;
}

export function EraseButton(target: Target): VNode | null {
  const { api } = useSession();
  if (!useScopeForAllGroups("admin")) return null;
  return (
    <div class="buttons">
      <AskButton tone="danger" question={() => eraseQuestion(api, target)}>Erase {target.field}</AskButton>
    </div>
  );
}

function eraseQuestion(api: Api, { topic, field, value }: Target): Question {
  const erase = (dryRun: boolean, signal?: AbortSignal): Promise<number> =>
    api.send("POST", path`/topics/${topic}/erase`, { [field]: value, dryRun }, signal);
  return {
    title: `Erase ${field} ${clip(toField(value), 40)}?`,
    verb: `Erase ${field}`,
    destroys: true,
    typed: toField(value),
    body: (
      <p class="muted">
        Stop producing for it first. Backups, and copies that handlers have made, are not erased.
      </p>
    ),
    async plan(_values, signal) {
      const found = await erase(true, signal);
      return {
        effect: `${count(found, "message")} will be deleted for good.`,
        details: [
          `That is all that the ${field} has in ${topic}, handled or not, whatever the list shows.`,
          "Its errors, results and schedules go too, as do the logged errors of all messages that retention has removed.",
        ],
        loses: found > 0,
        hasGrown: async () => await erase(true) > found,
        act: async () => `Erased ${count(await erase(false), "message")}.`,
      };
    },
  };
}
