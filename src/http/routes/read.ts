import * as v from "valibot";
import type { Client } from "../../client.ts";
import { hasCode } from "../../model/errors.ts";
import { defineMessage, type TypeId } from "../../model/message-type.ts";
import { readTopic } from "../../topics/read.ts";
import { options } from "../../util/checks.ts";
import type { Json } from "../../util/json.ts";
import { quote } from "../../util/text.ts";
import { RouterError } from "../errors.ts";
import { queryFilter, queryFlag, queryKey, queryName, queryNumber, queryPosition } from "../fields.ts";
import { requireTenant } from "../grants.ts";
import { replies } from "../replies.ts";
import { firstThatFit, REPLY_BYTES } from "../reply-size.ts";
import { type Route, route } from "../route.ts";

export function readRoutes(): Route[] {
  return [
    route({
      name: "GET /topics/:topic/messages",
      id: "readMessages",
      summary: "Read a page of the log, with no group involved; with reverse, newest first",
      scope: "read",
      keepsToTenants: true,
      query: options({
        from: v.optional(queryPosition()),
        limit: v.optional(queryNumber()),
        maxBytes: v.optional(queryNumber()),
        ...queryFilter(),
        reverse: v.optional(queryFlag()),
      }),
      reply: v.array(replies().StoredMessage),
      async handle({ access, shared, params, query }) {
        if (query.tenant !== undefined) requireTenant(access, query.tenant);
        const page = { maxBytes: REPLY_BYTES, ...query };
        const messages = await readTopic((await shared()).context, params.topic, page, access.tenants);
        return query.maxBytes === undefined ? firstThatFit(messages) : messages;
      },
    }),
    route({
      name: "GET /topics/:topic/keys/:key",
      id: "getValue",
      summary:
        "Get a key's current value in a compacted topic; the Message-Name and Message-Version headers have its type",
      scope: "read",
      query: options({
        name: v.optional(queryName()),
        version: v.optional(queryNumber()),
        key: queryKey(),
      }),
      reply: v.unknown(),
      async handle({ c, client, params, query: { key = params.key, ...stated } }) {
        const { name, version, value } = await currentValue(await client(), params.topic, key, stated);
        if (value === undefined) {
          throw new RouterError("KEY_NOT_FOUND", `Key ${quote(key)} has no value`, "It was never set, or was deleted.");
        }
        if (name !== null) c.header("Message-Name", encodeURIComponent(name));
        c.header("Message-Version", String(version));
        return value;
      },
    }),
  ];
}

/** A `kv` reads one type. This follows the value to its name and version, except where the caller has stated them. */
async function currentValue(
  client: Client,
  topic: string,
  key: string,
  stated: Partial<TypeId>,
): Promise<TypeId & { value: Json | undefined }> {
  for (let { name = null, version = 1 } = stated;;) {
    try {
      return { name, version, value: await client.kv(topic, defineMessage({ name, version })).get(key) };
    } catch (error) {
      const actual = hasCode(error, "VERSION_MISMATCH") ? error.details : undefined;
      if (actual?.version === undefined) throw error;
      [name, version] = [actual.name ?? null, actual.version];
      if ((stated.version ?? version) !== version || (stated.name !== undefined && stated.name !== name)) throw error;
    }
  }
}
