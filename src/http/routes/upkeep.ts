import * as v from "valibot";
import { oneOf, options } from "../../base/check.ts";
import { quote } from "../../base/errors.ts";
import type { Client } from "../../client.ts";
import { mayUse, requireTopic } from "../auth.ts";
import { masked, Refusal } from "../errors.ts";
import { duration, maybe, text } from "../fields.ts";
import { replies } from "../replies.ts";
import { type Call, done, type Route, route } from "../route.ts";

export function upkeepRoutes(): Route[] {
  const { Done, Metrics, ProduceResult, Schedule, UpkeepResult, Worker } = replies();
  return [
    route({
      name: "GET /schedules",
      id: "listSchedules",
      summary: "List the schedules of the topics that the caller may use",
      scope: "read",
      reply: v.array(Schedule),
      handle: async ({ client, access }) =>
        (await (await client()).schedules.list()).filter((schedule) => mayUse(access, schedule.topic)).map(masked),
    }),
    route({
      name: "DELETE /schedules/:schedule",
      id: "deleteSchedule",
      summary: "Delete a schedule",
      scope: "admin",
      reply: Done,
      handle: async (call) => done((await schedulesFor(call)).delete(call.params.schedule)),
    }),
    ...(["pause", "resume"] as const).map((action) =>
      route({
        name: `POST /schedules/:schedule/${action}`,
        id: `${action}Schedule`,
        summary: action === "pause" ? "Stop a schedule from firing" : "Let a paused schedule fire again",
        scope: "admin",
        reply: Done,
        handle: async (call) => done((await schedulesFor(call))[action](call.params.schedule)),
      })
    ),
    route({
      name: "POST /schedules/:schedule/run",
      id: "runSchedule",
      summary: "Produce a schedule's message now",
      scope: "admin",
      reply: ProduceResult,
      handle: async (call) => (await schedulesFor(call)).runNow(call.params.schedule),
    }),
    route({
      name: "GET /workers",
      id: "listWorkers",
      summary: "List what should run, and who runs it now",
      scope: "read",
      reply: v.array(Worker),
      handle: async ({ client, access }) =>
        (await (await client()).upkeep.workers()).filter((worker) => mayUse(access, worker.topic)).map(masked),
    }),
    route({
      name: "GET /metrics",
      id: "getMetrics",
      summary: "Get metrics in Prometheus's text format, or as JSON with format=json or Accept: application/json",
      scope: "read",
      query: options({ format: v.optional(oneOf(["json", "prometheus"])), topic: v.optional(text()) }),
      reply: { "text/plain": v.string(), "application/json": Metrics },
      async handle({ c, client, access, query: { format, topic } }) {
        if (topic !== undefined) requireTopic(access, topic);
        const filter = { topics: topic === undefined ? access.topics : [topic] };
        const { metrics } = await client();
        format ??= c.req.header("Accept")?.startsWith("application/json") ? "json" : "prometheus";
        if (format === "json") return await metrics.get(filter);
        return c.body(await metrics.prometheus(filter), 200, {
          "Content-Type": "text/plain; version=0.0.4; charset=utf-8",
        });
      },
    }),
    route({
      name: "POST /upkeep",
      id: "runUpkeep",
      summary: "Run one pass of the chores, for every topic",
      scope: "admin",
      body: options({ timeout: maybe(duration()) }),
      reply: UpkeepResult,
      async handle({ client, access, body }) {
        if (access.topics) {
          throw new Refusal("FORBIDDEN", "Upkeep works on every topic", "Use credentials without a list of topics.");
        }
        const result = await (await client()).upkeep.runOnce(body);
        return { ...result, ran: result.ran.map(masked) };
      },
    }),
  ];
}

/** One answer for a schedule that is absent and for another topic's, so that names cannot be probed. */
async function schedulesFor({ client, access, params }: Call): Promise<Client["schedules"]> {
  const { schedules } = await client();
  if (!access.topics) return schedules;
  const schedule = (await schedules.list()).find(({ name }) => name === params.schedule);
  if (mayUse(access, schedule?.topic)) return schedules;
  throw new Refusal(
    "FORBIDDEN",
    `None of your topics has a schedule ${quote(params.schedule)}`,
    "GET /schedules lists yours.",
  );
}
