/** Loading a key's history, and appending to it. All tenants share a topic's keys, so neither keeps to some. */
import * as v from "valibot";
import { check, keyText } from "../../model/check.ts";
import { atIndex, withKey } from "../../model/entry.ts";
import { lastIdAfter } from "../../model/key-conflict.ts";
import { list, options } from "../../util/checks.ts";
import { queryKey, queryNumber, wholeNumber } from "../fields.ts";
import { requireMessage } from "../grants.ts";
import { IDEMPOTENCY_HEADER, idempotencyKey } from "../idempotency.ts";
import { type Route, route } from "../route.ts";
import { storeBatch } from "./appending.ts";
import { applyRequestKey, checkMessage, messageSchema } from "./produce.ts";

export function historyRoutes(): Route[] {
  const expect = v.nullish(wholeNumber(1));
  const envelope = options({ expect, messages: v.pipe(list(v.unknown()), v.minLength(1, "must not be empty")) });
  return [
    route({
      name: "GET /topics/:topic/keys/:key/history",
      scope: "read",
      query: options({ after: v.optional(queryNumber()), key: queryKey() }),
      async handle({ shared, params, query: { key = params.key, after = 0 } }) {
        check(keyText(), key, "key");
        check(wholeNumber(0), after, "after");
        return await (await shared()).store.topic(params.topic).load(key, after);
      },
    }),
    route({
      name: "POST /topics/:topic/keys/:key/history",
      scope: "produce",
      headers: IDEMPOTENCY_HEADER,
      query: options({ key: queryKey() }),
      body: options({ expect, messages: list(messageSchema()) }) as never,
      parse: (values) => check(envelope, values.length === 1 ? values[0]!.value : null, "body"),
      async handle(call) {
        const { c, access, params, body: { expect }, query: { key = params.key } } = call;
        const condition = { number: 0, expect };
        const messages = call.body.messages.map((item, index) => {
          try {
            return { ...withKey(checkMessage(item), key), condition };
          } catch (error) {
            throw atIndex(error, index);
          }
        });
        for (const message of messages) requireMessage(access, message);
        const requestKey = idempotencyKey(c);
        const repeats = requestKey === undefined ? {} : await applyRequestKey(requestKey, messages);
        const results = await storeBatch({ ...call, body: { messages, locate: atIndex } }, repeats);
        return { lastId: lastIdAfter(params.topic, key, expect, results) };
      },
    }),
  ];
}
