/** What only the OpenAPI document says of each route. It is apart from them, so that a lean router does not bundle it. */
import * as v from "valibot";
import { OUTCOME_STATES } from "../model/outcome.ts";
import { lazily, type Schema } from "../util/checks.ts";
import type { Api } from "./api.ts";
import { forRemote, wholeNumber } from "./fields.ts";
import { replies } from "./replies.ts";
import { EVENT_STREAM } from "./sse/events.ts";

export interface Operation {
  id: string;
  summary: string;
  /** The reply's schema, by content type if it is not JSON alone. */
  reply: Schema<unknown> | Record<`${string}/${string}`, Schema<unknown>>;
}

export const operations: () => Record<keyof Api, Operation> = /* @__PURE__ */ lazily(() => {
  const { Access, DeadLetter, Done, ErrorCount, Group, Health, InspectedMessage, Metrics, ProduceResult, Pulled } =
    replies();
  const { Retry, Schedule, SeekPreview, StoredMessage, Topic, TopicSnapshot, UpkeepResult } = replies();
  const { WaitingTenant, Warning, Worker } = replies();
  const count = wholeNumber(0);
  const kinds = v.array(v.object({ kind: v.string(), count, example: v.string() }));
  const lastId = v.pipe(v.number(), v.integer());
  const hint = v.pipe(v.looseObject({}), forRemote());
  return {
    "GET /topics": { id: "listTopics", summary: "List the topics that the caller may use", reply: v.array(Topic) },
    "GET /topics/:topic": { id: "getTopic", summary: "Get a topic's settings", reply: Topic },
    "PUT /topics/:topic": {
      id: "registerTopic",
      summary: "Create a topic or declare its settings; those that differ from the last declaration take effect",
      reply: Topic,
    },
    "PATCH /topics/:topic": { id: "alterTopic", summary: "Change only the settings given", reply: Topic },
    "DELETE /topics/:topic": {
      id: "destroyTopic",
      summary: "Destroy a topic; one that holds messages needs force",
      reply: Done,
    },
    "POST /topics/:topic/rename": {
      id: "renameTopic",
      summary: "Rename a topic; the caller needs access to both names",
      reply: Topic,
    },
    "GET /topics/:topic/history": {
      id: "getTopicHistory",
      summary: "List a topic's past names and settings, oldest first",
      reply: v.array(TopicSnapshot),
    },
    "GET /topics/:topic/health": {
      id: "getTopicHealth",
      summary: "Count each version's rows and backlog, by scanning the log",
      reply: Health,
    },
    "GET /topics/:topic/removable": {
      id: "countRemovable",
      summary:
        "Count the messages that a retention of so many milliseconds would remove, once every group has settled them",
      reply: count,
    },
    "GET /topics/:topic/warnings": {
      id: "getTopicWarnings",
      summary: "List what needs attention, without scanning the log",
      reply: v.array(Warning),
    },
    "POST /topics/:topic/messages": {
      id: "produce",
      summary: "Store one message, or an array or NDJSON of them: all or none, in order",
      reply: v.union([ProduceResult, v.array(ProduceResult)]),
    },
    "POST /topics/:topic/cancel": {
      id: "cancelMessages",
      summary: "Cancel messages that are not due yet, by id, key, or key and name, and count them",
      reply: count,
    },
    "POST /topics/:topic/erase": {
      id: "eraseMessages",
      summary: "Delete the messages of a key or a tenant, or those with these ids, from every table, and count them",
      reply: count,
    },
    "GET /topics/:topic/messages": {
      id: "readMessages",
      summary: "Read a page of the log, with no group involved; with reverse, newest first",
      reply: v.array(StoredMessage),
    },
    "GET /topics/:topic/pending": {
      id: "listPending",
      summary: "List the delayed messages that are not due yet, soonest first; after is the previous page's last id",
      reply: v.array(StoredMessage),
    },
    "GET /topics/:topic/keys/:key": {
      id: "getValue",
      summary:
        "Get a key's current value in a compacted topic; the Message-Name and Message-Version headers have its type",
      reply: v.unknown(),
    },
    "GET /topics/:topic/keys/:key/history": {
      id: "loadHistory",
      summary: "Get every message of a key in a topic with indexKeys, and its lastId",
      reply: v.object({ messages: v.array(StoredMessage), lastId: v.nullable(lastId) }),
    },
    "POST /topics/:topic/keys/:key/history": {
      id: "appendToHistory",
      summary: "Store messages under a key, provided that its lastId is expect; null expects a key with no message",
      reply: v.object({ lastId }),
    },
    "GET /topics/:topic/inspect": {
      id: "inspectMessages",
      summary: "Tell where the messages with these ids, or a key's newest, stand with every group",
      reply: v.array(InspectedMessage),
    },
    "GET /topics/:topic/stream": {
      id: "streamMessages",
      summary: "Follow the log as server-sent events, each with a message as its data and that message's id",
      reply: { [EVENT_STREAM]: v.string() },
    },
    "POST /topics/:topic/groups/:group/pull": {
      id: "pull",
      summary: "Lease messages for a group, which the first pull creates",
      reply: Pulled,
    },
    "POST /topics/:topic/groups/:group/settle": {
      id: "settle",
      summary: "End a lease; a message in neither list goes back without using an attempt",
      reply: v.object({ hint: v.optional(hint) }),
    },
    "POST /topics/:topic/groups/:group/extend": {
      id: "extend",
      summary: "Give a lease its full duration again",
      reply: v.object({ expiresAt: v.pipe(v.string(), v.isoTimestamp()) }),
    },
    "GET /topics/:topic/groups/:group/wait": {
      id: "waitFor",
      summary:
        "Wait until a group has finished a message, for at most 55 seconds, and get its state, result and progress",
      reply: v.object({
        state: v.picklist(OUTCOME_STATES),
        result: v.optional(v.unknown()),
        progress: v.optional(v.unknown()),
        error: v.optional(v.string()),
      }),
    },
    "POST /topics/:topic/groups/:group/cancel": {
      id: "cancelForGroup",
      summary: "Cancel a message, or a key's messages, for one group, even if they are running, and count them",
      reply: count,
    },
    "GET /topics/:topic/groups/:group/wakeups": {
      id: "followWakeups",
      summary: "Follow, as server-sent events, the reasons for which a group's consumers should pull again",
      reply: { [EVENT_STREAM]: v.string() },
    },
    "GET /topics/:topic/groups": {
      id: "listGroups",
      summary: "List a topic's groups, with their positions and lag",
      reply: v.array(Group),
    },
    "DELETE /topics/:topic/groups/:group": {
      id: "deleteGroup",
      summary: "Delete a group, with its retries and dead letters",
      reply: Done,
    },
    "POST /topics/:topic/groups/:group/seek": {
      id: "seekGroup",
      summary:
        "Move a group to a position, voiding its leases, and count what that replays and abandons; or with dryRun, only count",
      reply: SeekPreview,
    },
    "POST /topics/:topic/groups/:group/replay-skipped": {
      id: "replaySkipped",
      summary: "Deliver the messages that a group skipped and whose type it now lists, and count them",
      reply: count,
    },
    "GET /topics/:topic/groups/:group/skipped": {
      id: "countSkipped",
      summary:
        "Count the messages that a group skipped for their type and has not replayed; if partial, there may be more",
      reply: v.object({ count, partial: v.boolean() }),
    },
    "GET /topics/:topic/groups/:group/tenants": {
      id: "listWaitingTenants",
      summary: "List the tenants with the most messages waiting",
      reply: v.array(WaitingTenant),
    },
    "POST /topics/:topic/groups/:group/limit": {
      id: "limitGroup",
      summary: "Replace a group's limits; an empty object clears them",
      reply: Done,
    },
    "POST /topics/:topic/groups/:group/pause": { id: "pauseGroup", summary: "Stop delivering to a group", reply: Done },
    "POST /topics/:topic/groups/:group/resume": {
      id: "resumeGroup",
      summary: "Deliver to a paused group again",
      reply: Done,
    },
    "GET /topics/:topic/groups/:group/dead": {
      id: "listDeadLetters",
      summary: "List a group's dead letters, in id order",
      reply: v.array(DeadLetter),
    },
    "GET /topics/:topic/groups/:group/dead/summary": {
      id: "summarizeDeadLetters",
      summary: "Count a group's dead letters by error, commonest first",
      reply: v.array(ErrorCount),
    },
    "GET /topics/:topic/groups/:group/retries/summary": {
      id: "summarizeRetries",
      summary: "Count a group's retries by error, commonest first",
      reply: v.array(ErrorCount),
    },
    "GET /topics/:topic/groups/:group/dead/kinds": {
      id: "listDeadLetterKinds",
      summary: "Count a group's dead letters by kind of error, whatever its ids and addresses; errorKind selects one",
      reply: kinds,
    },
    "GET /topics/:topic/groups/:group/retries/kinds": {
      id: "listRetryKinds",
      summary: "Count a group's retries by kind of error, whatever its ids and addresses; errorKind selects one",
      reply: kinds,
    },
    "GET /topics/:topic/groups/:group/dead/count": {
      id: "countDeadLetters",
      summary: "Count the dead letters that a filter matches",
      reply: count,
    },
    "GET /topics/:topic/groups/:group/retries/count": {
      id: "countRetries",
      summary: "Count the retries that a filter matches",
      reply: count,
    },
    "POST /topics/:topic/groups/:group/dead/redrive": {
      id: "redriveDeadLetters",
      summary: "Deliver dead letters again, and count them",
      reply: count,
    },
    "POST /topics/:topic/groups/:group/dead/discard": {
      id: "discardDeadLetters",
      summary: "Forget dead letters, and count them",
      reply: count,
    },
    "GET /topics/:topic/groups/:group/retries": {
      id: "listRetries",
      summary: "List the messages that wait for a retry, in id order",
      reply: v.array(Retry),
    },
    "POST /topics/:topic/groups/:group/retries/run": {
      id: "runRetries",
      summary: "Make retries due now, and count them",
      reply: count,
    },
    "GET /schedules": {
      id: "listSchedules",
      summary: "List the schedules of the topics that the caller may use",
      reply: v.array(Schedule),
    },
    "DELETE /schedules/:schedule": { id: "deleteSchedule", summary: "Delete a schedule", reply: Done },
    "POST /schedules/:schedule/pause": { id: "pauseSchedule", summary: "Stop a schedule from firing", reply: Done },
    "POST /schedules/:schedule/resume": {
      id: "resumeSchedule",
      summary: "Let a paused schedule fire again",
      reply: Done,
    },
    "POST /schedules/:schedule/run": {
      id: "runSchedule",
      summary: "Produce a schedule's message now",
      reply: ProduceResult,
    },
    "GET /workers": { id: "listWorkers", summary: "List what should run, and who runs it now", reply: v.array(Worker) },
    "GET /metrics": {
      id: "getMetrics",
      summary: "Get metrics in Prometheus's text format, or as JSON with format=json or Accept: application/json",
      reply: { "text/plain": v.string(), "application/json": Metrics },
    },
    "POST /upkeep": { id: "runUpkeep", summary: "Run one pass of the chores, for every topic", reply: UpkeepResult },
    "GET /access": { id: "getAccess", summary: "Get the caller's grant", reply: Access },
    "GET /limits": {
      id: "getLimits",
      summary: "Get the size of the largest body that the router takes",
      reply: v.object({ maxBodyBytes: v.number() }),
    },
    "GET /openapi.json": {
      id: "getOpenApi",
      summary: "Get this document",
      reply: v.looseObject({ openapi: v.string() }),
    },
  };
});
