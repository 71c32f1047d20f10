import type { Client } from "../../client.ts";
import { quote } from "../../util/text.ts";
import { RouterError } from "../errors.ts";
import { mayUse } from "../grants.ts";
import { IDEMPOTENCY_HEADER, idempotencyKey } from "../idempotency.ts";
import { masked } from "../masking.ts";
import { type Call, done, type Route, route } from "../route.ts";

export function scheduleRoutes(): Route[] {
  return [
    route({
      name: "GET /schedules",
      scope: "read",
      handle: async ({ client, access }) =>
        (await (await client()).schedules.list()).filter((schedule) => mayUse(access, schedule.topic)).map(masked),
    }),
    route({
      name: "DELETE /schedules/:schedule",
      scope: "admin",
      handle: async (call) => done((await schedulesFor(call)).delete(call.params.schedule)),
    }),
    ...(["pause", "resume"] as const).map((action) =>
      route({
        name: `POST /schedules/:schedule/${action}`,
        scope: "admin",
        handle: async (call) => done((await schedulesFor(call))[action](call.params.schedule)),
      })
    ),
    route({
      name: "POST /schedules/:schedule/run",
      scope: "admin",
      headers: IDEMPOTENCY_HEADER,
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
