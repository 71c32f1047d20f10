import assert from "node:assert/strict";
import { it } from "node:test";
import { defineMessage, defineTopic } from "pgtopic";
import { onEach, rejectsWith } from "../support/fixture.ts";
import { Created, Docs, Edited, EditedV2, Note } from "./topics.ts";

const MIXED = [
  { type: Created, payload: { title: "a" }, key: "d" },
  { type: EditedV2, payload: { lines: [] }, key: "d" },
  { type: Edited, payload: { text: "b" } },
  { type: Created, payload: { title: "c" } },
];
const labels = (messages) => messages.map(({ name, version }) => `${name} ${version}`);

it("defineTopic refuses a bad name, setting or list of types", async () => {
  for (
    const [name, definition, pattern] of [
      ["", { types: [Note] }, /topic name/],
      ["t", undefined, /must be an object/],
      ["t", [Note], /must be an object/],
      ["t", {}, /must be an array/],
      ["t", { types: [] }, /no types/],
      ["t", { types: [undefined] }, /message type/],
      ["t", { types: [Note, { ...Note }] }, /"Note" version 1 twice/],
      ["t", { types: [Note], retension: "1d" }, /unknown option "retension"/],
    ]
  ) await rejectsWith(() => defineTopic(name, definition), "INVALID_ARGUMENT", pattern);
});

onEach("A typed topic", (test) => {
  test("registers with its settings, and gives concurrent calls of several types ids in call order", async ({ client }) => {
    const docs = client.topic(Docs);
    assert.equal((await docs.register()).retention, 30 * 86_400_000);
    const results = await Promise.all(MIXED.map(({ type, payload, key }) => docs.produce(type, payload, { key })));
    assert.deepEqual(results.map(({ id }) => id), [1, 2, 3, 4]);
    assert.deepEqual(labels(await client.topics.read("docs")), labels(MIXED.map(({ type }) => type)));
  });

  test("stores a batch of several types in order, or none of it", async ({ client }) => {
    const docs = client.topic(Docs);
    await docs.register();
    await rejectsWith(docs.produceBatch([...MIXED, { type: Edited, payload: {} }]), "INVALID_PAYLOAD", /messages\[4\]/);
    await rejectsWith(
      docs.produceBatch([...MIXED, { type: Note, payload: "" }]),
      "INVALID_ARGUMENT",
      /\[4\].*not list/,
    );
    await rejectsWith(docs.produceBatch([{ payload: "" }]), "INVALID_ARGUMENT", /message type/);
    await rejectsWith(docs.produceBatch([null]), "INVALID_ARGUMENT");
    await rejectsWith(docs.produceBatch(MIXED[0]), "INVALID_ARGUMENT", /array/);
    await assert.rejects(
      client.transaction(async (tx) => {
        await docs.produceBatch(MIXED, { tx });
        throw new Error("undo");
      }),
      /undo/,
    );
    assert.deepEqual(await client.topics.read("docs"), []);

    await docs.produceBatch(MIXED);
    assert.deepEqual(
      (await client.topics.read("docs")).map(({ name, version, payload, key }) => [name, version, payload, key]),
      MIXED.map(({ type, payload, key }) => [type.name, type.version, payload, key ?? null]),
    );
  });

  test("checks a payload with its own schema, and refuses another topic's type", async ({ client }) => {
    const docs = client.topic(Docs);
    await docs.register();
    await rejectsWith(docs.produce(defineMessage({ name: "Edited", version: 1 }), 7), "INVALID_PAYLOAD");
    await rejectsWith(docs.produce(Note, "x"), "INVALID_ARGUMENT", /"docs" does not list "Note" version 1/);
    await rejectsWith(docs.produce(Edited, null, { key: "k" }), "INVALID_PAYLOAD");
    await rejectsWith(() => client.topic("docs"), "INVALID_ARGUMENT", /defineTopic/);
  });

  test("takes a tombstone if it is compacted", async ({ client }) => {
    const notes = client.topic(defineTopic("notes", { types: [Note], compacted: true }));
    await notes.register();
    await notes.produceBatch([{ type: Note, payload: "x", key: "k" }, { type: Note, payload: null, key: "k" }]);
    assert.equal(await client.kv("notes", Note).get("k"), undefined);
  });

  test("takes null for no key, routing key or tenant", async ({ client }) => {
    const docs = client.topic(Docs);
    await docs.register();
    const none = { key: null, routingKey: null, tenant: null };
    await docs.produce(Edited, { text: "" }, none);
    await client.producer("docs", Edited).produceBatch([{ payload: { text: "" }, ...none }]);
    const stored = await client.topics.read("docs");
    assert.deepEqual(stored.map(({ key, routingKey, tenant }) => ({ key, routingKey, tenant })), [none, none]);
    await rejectsWith(docs.produce(Edited, { text: "" }, { key: null, delay: 5, replace: true }), "INVALID_ARGUMENT");
  });

  test("gives a group every version of the names that it handles, and a single handler all types", async ({ client }) => {
    const docs = client.topic(Docs);
    await docs.register();
    await docs.produceBatch(MIXED);
    const seen = { named: [], all: [], batch: [] };
    class Service {
      own = [];
      Created(message) {
        this.own.push(message);
      }
    }
    const service = new Service();
    await client.worker([
      docs.group("named", { concurrency: 1 }, { Edited: (message) => seen.named.push(message) }),
      docs.group("all", { concurrency: 1 }, (message) => seen.all.push(message)),
      docs.group("batch", {}, { batch: (messages) => seen.batch.push(...messages) }),
      docs.group("class", {}, service),
    ]).drain();
    assert.deepEqual(labels(seen.named), ["Edited 2", "Edited 1"]);
    assert.deepEqual([seen.all.length, seen.batch.length], [4, 4]);
    assert.deepEqual(labels(service.own), ["Created 1", "Created 1"]);
  });

  test("refuses handlers that would miss messages", async ({ client }) => {
    const docs = client.topic(Docs);
    const handler = () => {};
    for (
      const [args, pattern] of [
        [[{}, { Editd: handler }], /no type named "Editd".*"Created", "Edited"/],
        [[{}, { Edited: undefined }], /"Edited" is not a function/],
        [[{}, {}], /there are none/],
        [[{}, null], /neither/],
        [[{}, { batch: handler, Edited: handler }], /stands alone/],
        [[{ Edited: handler }], /group\(name, options, handlers\)/],
        [[{ group: "other" }, handler], /without group/],
        [[{ concurency: 1 }, handler], /concurency/],
      ]
    ) await rejectsWith(() => docs.group("g", ...args), "INVALID_ARGUMENT", pattern);
  });
});
