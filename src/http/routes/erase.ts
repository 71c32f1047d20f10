import type { EraseTarget } from "../../topics/erase.ts";
import { flag, list, options } from "../../util/checks.ts";
import { nullish, text, wholeNumber } from "../fields.ts";
import { type Route, route } from "../route.ts";

export function eraseRoute(): Route {
  return route({
    name: "POST /topics/:topic/erase",
    scope: "admin",
    body: options({
      key: nullish(text()),
      tenant: nullish(text()),
      ids: nullish(list(wholeNumber(1))),
      dryRun: nullish(flag()),
    }),
    handle: async ({ client, access, params, body: { dryRun, ...target } }) =>
      (await client()).topics.erase(params.topic, target as EraseTarget, { dryRun, requestedBy: access.id }),
  });
}
