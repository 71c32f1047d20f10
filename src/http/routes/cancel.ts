import * as v from "valibot";
import type { CancelTarget } from "../../topics/cancel.ts";
import { options } from "../../util/checks.ts";
import { nullish, text, wholeNumber } from "../fields.ts";
import { type Route, route } from "../route.ts";

export function cancelRoute(): Route {
  return route({
    name: "POST /topics/:topic/cancel",
    // A caller that may produce can already cancel, with `replace`.
    scope: "produce",
    affectsEveryGroup: true,
    body: options({
      id: nullish(wholeNumber(1)),
      key: nullish(text()),
      name: v.nullish(v.pipe(text(), v.description("Null for messages that have no name. Default: every name."))),
    }),
    async handle({ client, params, body }) {
      const { id, key, name } = body;
      // Beside an id, a null name can only be a field that was not set.
      const target = { id, key, name: id === undefined ? name : name ?? undefined };
      return await (await client()).topics.cancel(params.topic, target as CancelTarget);
    },
  });
}
