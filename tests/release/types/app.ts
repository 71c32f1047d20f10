// Checked by the compiler, and never run. Each expected error fails the check if it stops being one.
import * as v from "valibot";
import { type Client, defineMessage, defineTopic, type Message, type MessageOf } from "pgtopic";
import type { RemoteClient } from "pgtopic/remote";
import type { ConsumerRun, Harness } from "pgtopic/testing";
import { webhook } from "pgtopic/webhook";

declare const client: Client<{ driver: true }>;
declare const harness: Harness;

const Created = defineMessage({ name: "Created", version: 1, schema: v.object({ title: v.string() }) });
const Edited = defineMessage({ name: "Edited", version: 1, schema: v.object({ text: v.string() }) });
const EditedV2 = defineMessage({ name: "Edited", version: 2, schema: v.object({ lines: v.array(v.string()) }) });
const Paid = defineMessage({ name: "Paid", version: 1, schema: v.object({ text: v.string() }) });
const docs = client.topic(defineTopic("docs", { types: [Created, Edited, EditedV2], retention: "30d" }));

Created.name satisfies "Created";
// @ts-expect-error An unknown setting.
defineTopic("docs", { types: [Created], retension: "30d" });

await docs.produce(Edited, { text: "" }, { key: "d" });
// @ts-expect-error Another topic's type, although its payload would fit.
await docs.produce(Paid, { text: "" });
// @ts-expect-error Another type's payload.
await docs.produce(Edited, { title: "" });
// @ts-expect-error Only a compacted topic has tombstones.
await docs.produce(Edited, null, { key: "d" });
await docs.produceBatch([{ type: Created, payload: { title: "" }, key: "d" }, { type: Edited, payload: { text: "" } }]);
// @ts-expect-error Each payload goes with its own type.
await docs.produceBatch([{ type: Created, payload: { text: "" } }]);
// @ts-expect-error Another topic's type.
await docs.produceBatch([{ type: Paid, payload: { text: "" } }]);

const titles = client.topic(defineTopic("titles", { types: [Created], compacted: true }));
await titles.produce(Created, null, { key: "d" });
await titles.produceBatch([{ type: Created, payload: null, key: "d" }]);

const Dated = defineMessage({ name: "Dated", version: 1, schema: v.object({ at: v.array(v.optional(v.date())) }) });
const Timed = defineMessage({
  name: "Timed",
  version: 1,
  schema: v.object({ at: v.pipe(v.union([v.string(), v.date()]), v.transform((at) => new Date(at))) }),
});
const Any = defineMessage({ version: 1 });
const times = client.topic(defineTopic("times", { types: [Dated, Timed, Any] }));
// @ts-expect-error The schema would be given text.
await times.produce(Dated, { at: [new Date()] });
await times.produce(Timed, { at: new Date() });
await times.produce(Any, [null]);

const billing = docs.group("billing", { transactional: true }, {
  Created: ({ payload, key, tenant, routingKey }, { tx }) =>
    docs.produce(Edited, { text: payload.title }, { key, tenant, routingKey, tx }),
  Edited(message, { tx, now }): void {
    tx.native.driver satisfies true;
    now() satisfies Date;
    (message.version === 1 ? [message.payload.text] : message.payload.lines) satisfies string[];
    // @ts-expect-error The version has to be told first.
    message.payload.text;
  },
});
const audit = docs.group("audit", {}, (message) => message.name === "Created" && message.payload.title);
const index = docs.group("index", {}, { batch: (messages, { fail }) => fail(messages[0]!, messages[0]!.payload) });
docs.group("hooks", {}, webhook({ url: "", secret: "" }));
// @ts-expect-error A misspelt name.
docs.group("g", {}, { Editd: () => {} });
// @ts-expect-error Also beside a right one.
docs.group("g", {}, { Created: () => {}, Paid: () => {} });
// @ts-expect-error Only a transactional handler has a transaction.
docs.group("g", {}, { Created: (_, { tx }) => tx });
// @ts-expect-error A handler takes every version of its name.
docs.group("g", {}, { Edited: (message: MessageOf<typeof Edited>) => message });
// @ts-expect-error An unknown option.
docs.group("g", { concurency: 1 }, () => {});
// @ts-expect-error The payload may be a tombstone.
titles.group("g", { tombstones: true }, { Created: ({ payload }) => payload.title });

declare const remote: RemoteClient;
const remoteDocs = remote.topic(defineTopic("docs", { types: [Created, Edited] }));
await remoteDocs.produceBatch([{ type: Created, payload: { title: "" } }, { type: Edited, payload: { text: "" } }]);
// @ts-expect-error Another topic's type.
await remoteDocs.produce(Paid, { text: "" });
// @ts-expect-error A remote client has no transactions.
await client.transaction((tx) => remoteDocs.produce(Edited, { text: "" }, { tx }));

const worker = client.worker([billing, audit, index]);
(await worker.drain({ timeout: "10s" })).nextDueAt satisfies Date | null;
await harness.runUntilIdle(worker, { until: "3d" });
(await harness.crash(billing.consumer)).messages[0]?.name satisfies "Created" | "Edited" | undefined;
// @ts-expect-error A consumer is no group.
client.worker([client.consumer("docs", Created, { group: "g" })]);

const consumer = client.consumer("docs", Created, { group: "g" });
const typed = (message: Message<{ title: string }>): string => message.payload.title;
await harness.runUntilIdle([
  { consumer, handler: typed },
  { consumer, handler: (message: MessageOf<typeof Created>) => message.payload.title },
  { consumer, handler: ({ payload }) => payload.title },
]);
const payments = client.consumer("docs", Paid, { group: "h" });
const runs = [{ consumer, handler: typed }, { consumer: payments, handler: (paid: MessageOf<typeof Paid>) => paid }];
await harness.runUntilIdle(runs);
await harness.runUntilIdle(runs satisfies ConsumerRun[]);
const crossed = [{ consumer, handler: typed }, { consumer: payments, handler: typed }];
// @ts-expect-error The second handler takes another type.
await harness.runUntilIdle(crossed);

const { messages, lastId } = await docs.load("d", { after: null });
for (const message of messages) {
  if (message.name === "Edited" && message.version === 2) message.payload.lines satisfies string[];
}
await docs.append("d", [{ type: Edited, payload: { text: "" }, delay: "1h" }], { expect: lastId });
// @ts-expect-error Each payload goes with its own type.
await docs.append("d", [{ type: Created, payload: { text: "" } }]);
// @ts-expect-error The key is the append's.
await docs.append("d", [{ type: Edited, payload: { text: "" }, key: "e" }]);
const jobs = docs.group("jobs", { results: { keepFor: "1h" }, transactional: true }, {
  Created: async ({ payload }, { tx, progress }) => {
    progress(await tx.query("SELECT"));
    return { title: payload.title, at: new Date() };
  },
  Edited: () => 7,
});
const outcome = await jobs.waitFor(1, { timeout: "10s" });
if (outcome.state === "done") outcome.result satisfies { title: string; at: string } | number;
// @ts-expect-error Only a message that is done has a result.
outcome.result satisfies object | number;
(await docs.group("g", { results: true }, { batch: (all) => all.map(({ id }) => id) }).waitFor(1)).result?.toFixed();
(await docs.group("g", { results: true }, ({ id }) => `${id}`).waitFor(1)).result?.length;
// @ts-expect-error Without results, nothing is known of one.
(await docs.group("g", {}, ({ id }) => `${id}`).waitFor(1)).result?.length;
// @ts-expect-error The topic has no such name.
docs.group("g", { results: true }, { Created: () => {}, Paid: () => {} });
client.worker([jobs]);
