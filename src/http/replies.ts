/** The shapes of replies, for the OpenAPI document. The tests hold real replies against them. */
import * as v from "valibot";
import { lazily, type Schema } from "../base/check.ts";
import { SCOPES } from "./auth.ts";
import { headers } from "./fields.ts";

type Name =
  | "Access"
  | "DeadLetter"
  | "Done"
  | "Error"
  | "Group"
  | "Health"
  | "Message"
  | "Metrics"
  | "ProduceResult"
  | "Pulled"
  | "Schedule"
  | "StoredMessage"
  | "Topic"
  | "TopicSnapshot"
  | "UpkeepResult"
  | "Warning"
  | "Worker";

export const replies: () => Record<Name, Schema<unknown>> = /* @__PURE__ */ lazily(() => {
  const [text, flag, any] = [v.string(), v.boolean(), v.unknown()];
  const whole = v.pipe(v.number(), v.integer());
  const time = v.pipe(v.string(), v.isoTimestamp());
  const settings = {
    name: text,
    partitionSize: whole,
    compacted: flag,
    retention: v.nullable(whole),
    dropUnsettled: flag,
    idempotencyKeyTtl: whole,
    deliveryLog: v.picklist(["off", "failures", "all"]),
  };
  const stored = {
    id: whole,
    version: whole,
    payload: any,
    key: v.nullable(text),
    routingKey: v.nullable(text),
    headers: headers(),
    rank: whole,
    createdAt: time,
  };
  const Message = v.object({ ...stored, attempt: whole });
  const Group = v.object({
    name: text,
    versions: v.array(whole),
    bindings: v.array(text),
    ...v.entriesFromList(["claimed", "committed", "lag", "skipped", "retrying", "dead"], whole),
    paused: flag,
  });
  const Warning = v.object({ code: text, message: text, hint: text, group: v.optional(text) });
  return {
    Access: v.object({ scopes: v.array(v.picklist(SCOPES)), topics: v.optional(v.array(text)) }),
    DeadLetter: v.object({ ...Message.entries, error: text, failedAt: time }),
    Done: v.object({}),
    Error: v.object({ error: v.object({ code: text, message: text, hint: text }) }),
    Group,
    Health: v.object({
      versions: v.array(v.object({
        ...v.entriesFromList(["version", "rows", "heads"], whole),
        status: v.picklist(["live", "drained", "retired"]),
        reasons: v.array(text),
        groups: v.array(v.object({ name: text, unread: whole, unresolved: whole })),
      })),
      warnings: v.array(Warning),
    }),
    Message,
    Metrics: v.object({
      now: time,
      topics: v.array(v.object({
        name: text,
        bytes: whole,
        partitions: whole,
        firstId: v.nullable(whole),
        lastId: v.nullable(whole),
        groups: v.array(v.object({ ...Group.entries, oldestUnsettledAge: whole, inFlight: whole, consumers: whole })),
      })),
      upkeep: v.optional(v.object({ lastRunAge: v.nullable(whole), failing: whole })),
    }),
    ProduceResult: v.object({ id: whole, duplicate: flag }),
    Pulled: v.object({ lease: v.nullable(text), expiresAt: v.nullable(time), messages: v.array(Message) }),
    Schedule: v.object({
      ...v.entriesFromList(["name", "cron", "timezone", "topic"], text),
      version: whole,
      payload: any,
      ...v.entriesFromList(["key", "routingKey", "error"], v.nullable(text)),
      headers: headers(),
      paused: flag,
      nextRunAt: v.nullable(time),
      lastRunAt: v.nullable(time),
    }),
    StoredMessage: v.object(stored),
    Topic: v.object({ id: whole, ...settings }),
    TopicSnapshot: v.object({ ...settings, change: text, declaredBy: text, declaredAt: time }),
    UpkeepResult: v.object({
      ran: v.array(v.object({ kind: text, topic: v.nullable(text), count: whole, error: v.nullable(text) })),
      more: flag,
    }),
    Warning,
    Worker: v.object({
      id: whole,
      kind: text,
      owner: v.picklist(["system", "topic", "group"]),
      ...v.entriesFromList(["topic", "group", "error"], v.nullable(text)),
      lastRunAt: v.nullable(time),
      failures: whole,
      instances: v.array(v.object({
        id: text,
        identity: text,
        waitingFor: v.nullable(text),
        ...v.entriesFromList(["startedAt", "heartbeatAt", "expiresAt"], time),
      })),
    }),
  };
});
