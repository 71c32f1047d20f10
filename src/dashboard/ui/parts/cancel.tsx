/** Cancelling one message, for every group or for one. */
import type { DeliveryStatus } from "../../../../mod.ts";
import { type Api, path, type Wire } from "../api.ts";
import { localTime, number } from "../format.ts";
import type { Inspected } from "../inspected.ts";
import type { Question } from "../question.ts";

export function cancelQuestion(api: Api, topic: string, { id, deliverAt }: Inspected): Question {
  return {
    title: `Cancel message ${number(id)}?`,
    verb: "Cancel message",
    destroys: true,
    body: (
      <p>This one message is due at {localTime(deliverAt!)}. No group will ever receive it, not even in a replay.</p>
    ),
    async act() {
      if (await api.send<number>("POST", path`/topics/${topic}/cancel`, { id })) {
        return `Cancelled message ${number(id)}.`;
      }
      throw new Error(`Message ${number(id)} has fallen due, or was cancelled already.`);
    },
  };
}

/** The group has yet to finish it, and will not skip it. */
export function isOwed({ state, reason }: Wire<DeliveryStatus>): boolean {
  if (state === "unread") return reason !== "type" && reason !== "binding" && reason !== "superseded";
  return state === "waiting" || state === "retrying" || state === "leased";
}

export function groupCancelQuestion(api: Api, topic: string, id: number, group: string): Question {
  return {
    title: `Cancel message ${number(id)} for ${group}?`,
    verb: "Cancel message",
    destroys: true,
    body: (
      <>
        <p>{group} will never handle this one message, not even in a replay. Other groups are not affected.</p>
        <p class="muted">A handler that is running is told to stop. What it has done outside its transaction stays.</p>
      </>
    ),
    async act() {
      if (await api.send<number>("POST", path`/topics/${topic}/groups/${group}/cancel`, { id })) {
        return `Cancelled message ${number(id)} for ${group}.`;
      }
      throw new Error(`Nothing was cancelled: ${group} is already done with message ${number(id)}.`);
    },
  };
}
