import * as v from "valibot";
import { check, keyText } from "../../model/check.ts";
import { defineMessage } from "../../model/message-type.ts";
import { assertType, compactedTopic } from "../../produce/kv.ts";
import { readTopic } from "../../topics/read.ts";
import { options } from "../../util/checks.ts";
import type { Json } from "../../util/json.ts";
import { exactPayload } from "../../util/json-digits.ts";
import { quote } from "../../util/text.ts";
import { RouterError } from "../errors.ts";
import { queryFilter, queryFlag, queryKey, queryName, queryNumber, queryPosition } from "../fields.ts";
import { requireTenant } from "../grants.ts";
import { firstThatFit, REPLY_BYTES } from "../reply-size.ts";
import { type Route, route } from "../route.ts";

export function readRoutes(): Route[] {
  return [
    route({
      name: "GET /topics/:topic/messages",
      scope: "read",
      keepsToTenants: true,
      query: options({
        from: v.optional(queryPosition()),
        limit: v.optional(queryNumber()),
        maxBytes: v.optional(queryNumber()),
        ...queryFilter(),
        reverse: v.optional(queryFlag()),
      }),
      async handle({ access, shared, params, query }) {
        if (query.tenant !== undefined) requireTenant(access, query.tenant);
        const page = { maxBytes: REPLY_BYTES, ...query };
        const messages = await readTopic((await shared()).context, params.topic, page, access.tenants);
        return query.maxBytes === undefined ? firstThatFit(messages) : messages;
      },
    }),
    route({
      name: "GET /topics/:topic/keys/:key",
      scope: "read",
      query: options({
        name: v.optional(queryName()),
        version: v.optional(queryNumber()),
        key: queryKey(),
      }),
      async handle({ c, shared, params, query: { key = params.key, ...stated } }) {
        const head = await compactedTopic((await shared()).store, params.topic).getHead(check(keyText(), key, "key"));
        if (!head || head.payload === null) {
          throw new RouterError("KEY_NOT_FOUND", `Key ${quote(key)} has no value`, "It was never set, or was deleted.");
        }
        const { name = head.name, version = head.version } = stated;
        assertType(defineMessage({ name, version }), head);
        if (name !== null) c.header("Message-Name", encodeURIComponent(name));
        c.header("Message-Version", String(version));
        return exactPayload(head) as Json;
      },
    }),
  ];
}
