/** The shapes of replies, for the OpenAPI document. The tests validate real replies against them. */
import * as v from "valibot";
import { WAIT_REASONS } from "../groups/waiting.ts";
import { DELIVERY_REASONS, DELIVERY_STATES } from "../groups/delivery-status.ts";
import { lazily, type Schema } from "../util/checks.ts";
import { SCOPES } from "./auth.ts";
import { headers } from "./fields.ts";

type Name =
  | "Access"
  | "DeadLetter"
  | "Done"
  | "Error"
  | "ErrorCount"
  | "Group"
  | "Health"
  | "InspectedMessage"
  | "Message"
  | "Metrics"
  | "ProduceResult"
  | "Pulled"
  | "Retry"
  | "Schedule"
  | "SeekPreview"
  | "StoredMessage"
  | "Topic"
  | "TopicSnapshot"
  | "UpkeepResult"
  | "WaitingTenant"
  | "Warning"
  | "Worker";

export const replies: () => Record<Name, Schema<unknown>> = /* @__PURE__ */ lazily(() => {
  const [text, flag, any] = [v.string(), v.boolean(), v.unknown()];
  const wholeNumber = v.pipe(v.number(), v.integer());
  const time = v.pipe(v.string(), v.isoTimestamp());
  const settings = {
    name: text,
    partitionSize: wholeNumber,
    compacted: flag,
    indexKeys: flag,
    retention: v.nullable(wholeNumber),
    dropUnsettled: flag,
    idempotencyKeyTtl: wholeNumber,
    deliveryLog: v.picklist(["off", "failures", "all"]),
  };
  const stored = {
    id: wholeNumber,
    name: v.nullable(text),
    version: wholeNumber,
    payload: any,
    key: v.nullable(text),
    routingKey: v.nullable(text),
    tenant: v.nullable(text),
    headers: headers(),
    rank: wholeNumber,
    createdAt: time,
    priority: v.optional(v.picklist(["high", "low"])),
    expiresAt: v.optional(time),
  };
  const Message = v.object({ ...stored, attempt: wholeNumber });
  const DeadLetter = v.object({ ...Message.entries, error: text, stack: v.nullable(text), failedAt: time });
  const type = { name: v.nullable(text), version: wholeNumber };
  const flow = { rate: v.optional(v.object({ max: wholeNumber, per: v.number() })), inFlight: v.optional(wholeNumber) };
  const limits = v.object({ ...flow, tenant: v.optional(v.object(flow)) });
  const Group = v.object({
    name: text,
    versions: v.array(wholeNumber),
    types: v.union([v.array(v.object(type)), v.literal("any")]),
    bindings: v.array(text),
    ...v.entriesFromList(
      ["claimed", "committed", "lag", "skipped", "expired", "retrying", "delayed", "dead"],
      wholeNumber,
    ),
    paused: flag,
    limits,
    declaredLimits: v.optional(limits),
    waitingFor: v.array(v.picklist(WAIT_REASONS)),
    limitedTenants: wholeNumber,
    heldKeys: wholeNumber,
  });
  const Warning = v.object({ code: text, message: text, hint: text, group: v.optional(text) });
  return {
    Access: v.object({
      scopes: v.array(v.picklist(SCOPES)),
      ...v.entriesFromList(["topics", "groups", "tenants"], v.optional(v.array(text))),
      id: v.optional(text),
    }),
    DeadLetter,
    Done: v.object({}),
    Error: v.object({ error: v.object({ code: text, message: text, hint: text }) }),
    ErrorCount: v.object({ error: text, count: wholeNumber }),
    Group,
    Health: v.object({
      versions: v.array(v.object({
        ...type,
        ...v.entriesFromList(["rows", "heads"], wholeNumber),
        status: v.picklist(["live", "drained", "retired"]),
        reasons: v.array(text),
        groups: v.array(v.object({ name: text, unread: wholeNumber, unresolved: wholeNumber })),
      })),
      warnings: v.array(Warning),
    }),
    InspectedMessage: v.object({
      ...stored,
      cancelled: flag,
      deliverAt: v.nullable(time),
      pending: flag,
      groups: v.array(v.object({
        group: text,
        state: v.picklist(DELIVERY_STATES),
        reason: v.nullable(v.picklist(DELIVERY_REASONS)),
        description: text,
        until: v.nullable(time),
        ...v.entriesFromList(["error", "stack"], v.nullable(text)),
        attempts: v.array(v.object({
          attempt: wholeNumber,
          outcome: v.picklist(["done", "later", "retry", "dead"]),
          error: v.nullable(text),
          recordedAt: time,
        })),
        ...v.entriesFromList(["result", "progress"], v.optional(v.unknown())),
      })),
    }),
    Message,
    Metrics: v.object({
      now: time,
      topics: v.array(v.object({
        name: text,
        bytes: wholeNumber,
        partitions: wholeNumber,
        firstId: v.nullable(wholeNumber),
        lastId: v.nullable(wholeNumber),
        groups: v.array(
          v.object({
            ...Group.entries,
            oldestUnsettledAge: wholeNumber,
            inFlight: wholeNumber,
            cancelled: wholeNumber,
            consumers: wholeNumber,
          }),
        ),
        streams: v.optional(
          v.array(v.object({ name: text, partitions: v.array(wholeNumber), lag: wholeNumber, age: wholeNumber })),
        ),
      })),
      upkeep: v.optional(v.object({ lastRunAge: v.nullable(wholeNumber), failing: wholeNumber })),
    }),
    ProduceResult: v.object({ id: wholeNumber, duplicate: flag }),
    Pulled: v.object({
      lease: v.nullable(text),
      expiresAt: v.nullable(time),
      messages: v.array(Message),
      hint: v.optional(v.looseObject({})),
    }),
    Retry: v.object({ ...DeadLetter.entries, dueAt: time }),
    Schedule: v.object({
      ...v.entriesFromList(["name", "cron", "timezone", "topic"], text),
      version: wholeNumber,
      payload: any,
      ...v.entriesFromList(["messageName", "key", "routingKey", "tenant", "error"], v.nullable(text)),
      headers: headers(),
      paused: flag,
      priority: v.optional(v.picklist(["high", "normal", "low"])),
      expiresIn: v.optional(wholeNumber),
      nextRunAt: v.nullable(time),
      lastRunAt: v.nullable(time),
    }),
    SeekPreview: v.object(v.entriesFromList(["id", "replayed", "abandoned"], wholeNumber)),
    StoredMessage: v.object({ ...stored, cancelled: flag, deliverAt: v.optional(time) }),
    Topic: v.object({ id: wholeNumber, ...settings }),
    TopicSnapshot: v.object({
      ...settings,
      change: text,
      declaredBy: text,
      declaredAt: time,
      declared: v.optional(v.partial(v.omit(v.object(settings), ["name"]))),
      erased: v.optional(wholeNumber),
    }),
    UpkeepResult: v.object({
      ran: v.array(v.object({ kind: text, topic: v.nullable(text), count: wholeNumber, error: v.nullable(text) })),
      more: flag,
      nextDueAt: time,
    }),
    WaitingTenant: v.object({ tenant: text, waiting: wholeNumber, oldestId: wholeNumber, since: time }),
    Warning,
    Worker: v.object({
      id: wholeNumber,
      kind: text,
      owner: v.picklist(["system", "topic", "group"]),
      ...v.entriesFromList(["topic", "group", "error"], v.nullable(text)),
      lastRunAt: v.nullable(time),
      failures: wholeNumber,
      instances: v.array(v.object({
        id: text,
        identity: text,
        waitingFor: v.nullable(text),
        ...v.entriesFromList(["startedAt", "heartbeatAt", "expiresAt"], time),
      })),
    }),
  };
});
