import * as v from "valibot";
import type { Client } from "../../client.ts";
import { quote } from "../../util/text.ts";
import { RouterError } from "../errors.ts";
import { mayUse } from "../grants.ts";
import { IDEMPOTENCY_HEADER, idempotencyKey } from "../idempotency.ts";
import { masked } from "../masking.ts";
import { replies } from "../replies.ts";
import { type Call, done, type Route, route } from "../route.ts";

export function scheduleRoutes(): Route[] {
  const { Done, ProduceResult, Schedule } = replies();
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
      headers: IDEMPOTENCY_HEADER,
      reply: ProduceResult,
      async handle(call) {
        const key = idempotencyKey(call.c);
        const options = { idempotencyKey: key && JSON.stringify([call.access.id, key]) };
        return await (await schedulesFor(call)).runNow(call.params.schedule, options);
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
  throw new RouterError(
    "FORBIDDEN",
    `None of your topics has a schedule ${quote(params.schedule)}`,
    "GET /schedules lists yours.",
  );
}
