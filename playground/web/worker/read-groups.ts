/** A topic's groups as `groups.list` gives them, and where each row stands with them as `topics.inspect` judges it. */
import type { Queryable } from "pgtopic";
import {
  type DeliveryReason,
  type DeliveryStatus,
  type Evidence,
  toDeliveryStatus,
} from "../../../src/groups/delivery-status.ts";
import { selectEvidence } from "../../../src/groups/evidence.ts";
import { selectGroups } from "../../../src/groups/list.ts";
import { stateOf } from "../../../src/groups/outcome.ts";
import { cursors, gapHolders } from "../../../src/postgres/fragments.ts";
import { select } from "../../../src/postgres/sql.ts";
import type { ResolvedTopic } from "../../../src/postgres/topic-shape.ts";
import type { GroupFrame, Mark, Row, Standing, TopicFrame } from "../picture/frame.ts";

interface Moment {
  rows: Row[];
  nowMs: number;
  /** The topic in the last frame. */
  earlier: TopicFrame | undefined;
  adjacent: boolean;
}

/** These stay true once the row has left the log. */
const SETTLED: readonly Mark[] = [
  "done",
  "discarded",
  "abandoned",
  "before-start",
  "other-type",
  "unbound",
  "cancelled",
  "expired",
  "superseded",
  "passed",
];

export async function readGroups(db: Queryable, topic: ResolvedTopic, moment: Moment): Promise<GroupFrame[]> {
  const { rows, nowMs, earlier, adjacent } = moment;
  const groups = await select<Pick<GroupFrame, "id" | "name" | "atGap">>(
    db,
    `SELECT g.id, g.name, (c.gap_id > c.claimed) IS TRUE AND EXISTS (SELECT FROM ${gapHolders(topic)}) AS "atGap"
     FROM ${cursors(topic)} c JOIN ${topic.names.consumerGroup} g ON g.id = c.group_id ORDER BY g.id`,
  );
  if (groups.length === 0) return [];
  const listed = await selectGroups(db, topic);
  const messages = await selectEvidence(db, topic, rows.filter(({ gone }) => !gone).map(({ id }) => id));

  return groups.map((group) => {
    const { types, bindings, claimed, committed, paused } = listed.find(({ name }) => name === group.name)!;
    const before = earlier?.groups.find(({ id }) => id === group.id)?.standings ?? {};
    const standings: GroupFrame["standings"] = {};
    for (const { id } of rows) {
      const was = before[id]?.mark;
      const evidence = messages.find((message) => message.id === id)?.groups.find(({ groupId }) =>
        groupId === group.id
      );
      if (!evidence) {
        if (was) standings[id] = { mark: SETTLED.includes(was) ? was : "gone" };
        continue;
      }
      const standing = standings[id] = toStanding(id, evidence, nowMs);
      if (standing.mark !== "passed") continue;
      // On a compacted topic, a success and a skip leave the same tables. The last frame may tell them apart.
      const hadLost = earlier?.rows.some((row) => row.id === id && row.head !== id);
      if (was === "done" || (adjacent && was === "leased")) standing.mark = "done";
      if (was === "superseded" || (was === "unread" && hadLost)) standing.mark = "superseded";
    }
    const shownBindings = bindings.join() === "#" ? [] : bindings;
    return { ...group, types, bindings: shownBindings, claimed, committed, paused, standings };
  });
}

function toStanding(id: number, evidence: Evidence, nowMs: number): Standing {
  const status = toDeliveryStatus(id, evidence);
  const { description, reason, until, result } = status;
  return {
    mark: markOf(status, evidence),
    description,
    ...reason === "delay" && { inMs: Math.max(until!.getTime() - nowMs, 1) },
    ...result !== undefined && { hasResult: true },
  };
}

function markOf(status: DeliveryStatus, evidence: Evidence): Mark {
  const { state, reason } = status;
  if (stateOf(status, evidence) === "done") return "done";
  switch (state) {
    case "unread":
      return reason === "delay" ? "delayed" : "unread";
    case "leased":
      return evidence.lease!.expired ? "lapsed" : "leased";
    case "waiting":
    case "retrying":
      if (reason === "delay") return state === "waiting" ? "delayed" : "retry";
      return byReason(status, { key: "waiting", heldKey: "held", tenant: "limited", gap: "uncommitted" }) ?? "due";
    case "skipped":
      return byReason(status, { type: "other-type", binding: "unbound" }) ?? "superseded";
    case "handled":
    case "passed":
      return byReason(status, { seek: "abandoned", start: "before-start", discarded: "discarded" }) ?? "passed";
    default:
      return state;
  }
}

function byReason({ reason }: DeliveryStatus, marks: Partial<Record<DeliveryReason, Mark>>): Mark | undefined {
  return reason === null ? undefined : marks[reason];
}
