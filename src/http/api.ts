/** What each route takes and gives. The route table is checked against it, and Hono's typed client is made from it. */
import type { ClientErrorStatusCode, ServerErrorStatusCode } from "hono/utils/http-status";
import type { FailedMessage } from "../consume/consumer.ts";
import type { ConsumerOptions } from "../consume/options.ts";
import type { Pulled } from "../consume/pull.ts";
import type { DeadLetter, DeadLetterSelection, ErrorCount, Retry } from "../groups/failed-messages.ts";
import type { Group } from "../groups/list.ts";
import type { SeekPreview } from "../groups/seek.ts";
import type { WaitingTenant } from "../groups/tenants.ts";
import type { MessageOptions, ProduceResult } from "../model/entry.ts";
import type { Message, StoredMessage } from "../model/message.ts";
import type { History } from "../model/store.ts";
import type { Outcome } from "../model/outcome.ts";
import type { TopicHealth } from "../observe/health.ts";
import type { InspectedMessage } from "../observe/inspect.ts";
import type { MetricsSnapshot } from "../observe/snapshot.ts";
import type { HealthWarning } from "../observe/warning.ts";
import type { Topic, TopicSettings } from "../postgres/topic-settings.ts";
import type { Schedule } from "../schedules/schedules.ts";
import type { TopicSnapshot } from "../topics/history.ts";
import type { UpkeepResult } from "../upkeep/round.ts";
import type { Worker } from "../upkeep/workers.ts";
import type { Duration } from "../util/duration.ts";
import type { Access } from "./auth.ts";
import type { ErrorBody } from "./errors.ts";
import type { WireLimits, WirePosition } from "./fields.ts";

/** A value as serialized to JSON, where dates are strings. */
export type Wire<Value> = Value extends Date ? string
  : Value extends object
    ? { [Key in keyof Value]: Key extends "payload" | "result" | "progress" ? unknown : Wire<Value[Key]> }
  : Value;

/** In a body, `null` is the same as omitting a field. */
type Unset<Fields> = { [Key in keyof Fields]?: Wire<Fields[Key]> | null | undefined };
type Query<Name extends string> = { [Key in Name]?: string | undefined };
type Flag = "true" | "false" | undefined;
type Done = Record<string, never>;

type TypeBody = { version: number } & Unset<{ name: string }>;

export type MessageBody = TypeBody & { payload: unknown } & Unset<MessageOptions>;

type PullSettings =
  & Unset<{ limits: WireLimits; onDead: "continue" | "hold" }>
  & Unset<{ max: number; wait: Duration; start: WirePosition; retry: Unset<Required<ConsumerOptions>["retry"]> }>
  & Unset<Pick<ConsumerOptions, "bindings" | "batchSize" | "ordering" | "lease" | "pollInterval" | "tombstones">>;

/** For messages that have no name. */
export type PullBody = { versions: number[] } & PullSettings;

export type PullTypesBody = { types: readonly TypeBody[] | "any" } & PullSettings;

export interface SettleBody {
  lease: string;
  done?: readonly number[] | null | undefined;
  failed?: readonly (Pick<FailedMessage, "id" | "error"> & Unset<Omit<FailedMessage, "id" | "error">>)[] | null;
  results?: Record<number, unknown> | null | undefined;
  keepFor?: Duration | null | undefined;
}

type MessageFilter = Query<"key" | "name" | "version" | "tenant">;
type Filter = Query<"ids" | "error" | "exactError" | "errorKind" | "since" | "until" | "after" | "limit">;
type ErrorKinds = { kind: string; count: number; example: string }[];
type Selection = Pick<DeadLetterSelection, "ids"> & Unset<Omit<DeadLetterSelection, "ids">>;

export interface Api {
  "GET /topics": { reply: Topic[] };
  "GET /topics/:topic": { reply: Topic };
  "PUT /topics/:topic": { json: Unset<TopicSettings & { reuseName?: boolean }>; reply: Topic };
  "PATCH /topics/:topic": { json: Unset<TopicSettings>; reply: Topic };
  "DELETE /topics/:topic": { query: { force?: Flag }; reply: Done };
  "POST /topics/:topic/rename": { json: { name: string }; reply: Topic };
  "GET /topics/:topic/history": { reply: TopicSnapshot[] };
  "GET /topics/:topic/health": { reply: TopicHealth };
  "GET /topics/:topic/removable": { query: { retention: string }; reply: number };
  "GET /topics/:topic/warnings": { reply: HealthWarning[] };

  "POST /topics/:topic/messages": {
    query: Query<"batch" | "lockWait">;
    json: MessageBody | readonly MessageBody[];
    reply: ProduceResult | ProduceResult[];
  };
  "GET /topics/:topic/messages": {
    query: MessageFilter & Query<"from" | "limit" | "maxBytes"> & { reverse?: Flag };
    reply: StoredMessage[];
  };
  "GET /topics/:topic/stream": { query: MessageFilter & Query<"from">; reply: string };
  "GET /topics/:topic/keys/:key": { query: Query<"name" | "version" | "key">; reply: unknown };
  "GET /topics/:topic/keys/:key/history": { query: Query<"after" | "key">; reply: History };
  "POST /topics/:topic/keys/:key/history": {
    query: Query<"key">;
    json: { expect?: number | null; messages: readonly MessageBody[] };
    reply: { lastId: number };
  };
  "GET /topics/:topic/pending": { query: MessageFilter & Query<"after" | "limit">; reply: StoredMessage[] };
  "GET /topics/:topic/inspect": { query: Query<"id" | "ids" | "key" | "limit" | "before">; reply: InspectedMessage[] };
  "POST /topics/:topic/cancel": { json: Unset<{ id: number; key: string; name: string }>; reply: number };
  "POST /topics/:topic/erase": {
    json: Unset<{ key: string; tenant: string; ids: readonly number[]; dryRun: boolean }>;
    reply: number;
  };

  "POST /topics/:topic/groups/:group/pull": { json: PullBody | PullTypesBody; reply: Pulled<Message> };
  "POST /topics/:topic/groups/:group/settle": { json: SettleBody; reply: Done };
  "POST /topics/:topic/groups/:group/extend": { json: { lease: string }; reply: { expiresAt: Date } };
  "GET /topics/:topic/groups/:group/wakeups": { reply: string };

  "GET /topics/:topic/groups": { reply: Group[] };
  "DELETE /topics/:topic/groups/:group": { reply: Done };
  "POST /topics/:topic/groups/:group/seek": {
    json: { position: WirePosition } & Unset<{ dryRun: boolean }>;
    reply: SeekPreview;
  };
  "POST /topics/:topic/groups/:group/replay-skipped": { json: Unset<{ dryRun: boolean }>; reply: number };
  "GET /topics/:topic/groups/:group/skipped": { reply: { count: number; partial: boolean } };
  "GET /topics/:topic/groups/:group/tenants": { query: Query<"limit">; reply: WaitingTenant[] };
  "POST /topics/:topic/groups/:group/limit": { json: { limits: WireLimits }; reply: Done };
  "GET /topics/:topic/groups/:group/wait": { query: { id: string } & Query<"timeout">; reply: Outcome };
  "POST /topics/:topic/groups/:group/cancel": { json: Unset<{ id: number; key: string }>; reply: number };
  "POST /topics/:topic/groups/:group/pause": { reply: Done };
  "POST /topics/:topic/groups/:group/resume": { reply: Done };
  "GET /topics/:topic/groups/:group/dead": { query: Filter; reply: DeadLetter[] };
  "GET /topics/:topic/groups/:group/dead/summary": { query: Filter; reply: ErrorCount[] };
  "GET /topics/:topic/groups/:group/dead/kinds": { query: Filter; reply: ErrorKinds };
  "GET /topics/:topic/groups/:group/dead/count": { query: Filter; reply: number };
  "POST /topics/:topic/groups/:group/dead/redrive": { json: Selection; reply: number };
  "POST /topics/:topic/groups/:group/dead/discard": { json: Selection; reply: number };
  "GET /topics/:topic/groups/:group/retries": { query: Filter; reply: Retry[] };
  "GET /topics/:topic/groups/:group/retries/summary": { query: Filter; reply: ErrorCount[] };
  "GET /topics/:topic/groups/:group/retries/kinds": { query: Filter; reply: ErrorKinds };
  "GET /topics/:topic/groups/:group/retries/count": { query: Filter; reply: number };
  "POST /topics/:topic/groups/:group/retries/run": { json: Selection; reply: number };

  "GET /schedules": { reply: Schedule[] };
  "DELETE /schedules/:schedule": { reply: Done };
  "POST /schedules/:schedule/pause": { reply: Done };
  "POST /schedules/:schedule/resume": { reply: Done };
  "POST /schedules/:schedule/run": { reply: ProduceResult };
  "GET /workers": { reply: Worker[] };
  "GET /metrics": {
    query: Query<"topic"> & { format?: "json" | "prometheus" | undefined };
    reply: MetricsSnapshot;
  };
  "POST /upkeep": { json: Unset<{ timeout: Duration }>; reply: UpkeepResult };

  "GET /access": { reply: Access };
  "GET /limits": { reply: { maxBodyBytes: number } };
  "GET /openapi.json": { reply: Record<string, unknown> };
}

type PathOf<Name> = Name extends `${string} ${infer Path}` ? Path : never;
type MethodOf<Name, Path extends string> = Name extends `${infer Method} ${Path}` ? `$${Lowercase<Method>}` : never;
type ParamsOf<Path> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer More}` ? Name | ParamsOf<More> : Rest
  : never;

type InputOf<Name extends keyof Api> =
  & ([ParamsOf<Name>] extends [never] ? unknown : { param: Record<ParamsOf<Name>, string> })
  & Partial<Pick<Api[Name], "query" & keyof Api[Name]>>
  & Pick<Api[Name], "json" & keyof Api[Name]>;

type Endpoint<Name extends keyof Api> =
  | { input: InputOf<Name>; output: Wire<Api[Name]["reply"]>; outputFormat: "json"; status: 200 }
  | {
    input: InputOf<Name>;
    output: ErrorBody;
    outputFormat: "json";
    status: ClientErrorStatusCode | ServerErrorStatusCode;
  };

/** `Api` in the form that Hono gives its own routes. */
export type ApiSchema = {
  [Path in PathOf<keyof Api>]: { [Name in keyof Api as MethodOf<Name, Path>]: Endpoint<Name> };
};
