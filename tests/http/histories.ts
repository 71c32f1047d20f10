import assert from "node:assert/strict";
import { onEach } from "../support/fixture.ts";
import { message } from "./caller.ts";
import { serving } from "./serving.ts";

const HISTORY = "/topics/t/keys/a%2Fb/history";

onEach("a key's history over HTTP", (test) => {
  test("is loaded, and appended to once for each Idempotency-Key", async ({ client }) => {
    const { ok, fails } = serving(client);
    await ok("PUT /topics/t", { indexKeys: true });
    assert.deepEqual(await ok(`GET ${HISTORY}`), { messages: [], lastId: null });
    const first = { expect: null, messages: [message(1), message(2, { name: "B" })] };
    const once = { headers: { "Idempotency-Key": "i" } };
    for (const _ of [1, 2]) assert.deepEqual(await ok(`POST ${HISTORY}`, first, once), { lastId: 2 });
    await fails("409 KEY_CONFLICT", /is 2, and the append expected null/, `POST ${HISTORY}`, first);
    await fails("422 IDEMPOTENCY_KEY_REUSED", /other/, `POST ${HISTORY}`, { ...first, expect: 2 }, once);
    const racers = [3, 4].map(() => ok(`POST ${HISTORY}`, { expect: 2, messages: [message(3)] }));
    assert.deepEqual((await Promise.allSettled(racers)).map(({ status }) => status).sort(), ["fulfilled", "rejected"]);
    const { messages, lastId } = await ok("GET /topics/t/keys/-/history?key=a/b&after=1");
    assert.deepEqual([messages.map(({ payload }) => payload), lastId], [[2, 3], 3]);

    for (
      const body of [{}, [], { messages: [] }, { expect: "3", messages: [message(1)] }, {
        messages: [message(1, { key: "c" })],
      }]
    ) {
      await fails("400 INVALID_ARGUMENT", /./, `POST ${HISTORY}`, body);
    }
    await fails("400 INVALID_ARGUMENT", /after/, `GET ${HISTORY}?after=-1`);
    await ok("PUT /topics/plain", {});
    await fails("400 INVALID_ARGUMENT", /indexKeys/, "GET /topics/plain/keys/a/history");
    await fails("400 INVALID_ARGUMENT", /indexKeys/, "POST /topics/plain/keys/a/history", first);
  });

  test("cannot be joined by a caller with a list of tenants", async ({ client }) => {
    await client.topics.register("t", { indexKeys: true });
    const { fails } = serving(client, { auth: { tokens: [{ token: "all", scopes: ["produce"], tenants: ["x"] }] } });
    await fails(
      "403 FORBIDDEN",
      /another tenant's history/,
      "POST /topics/t/messages",
      message(1, { key: "a", tenant: "x" }),
    );
  });
});
