import { stringifyExact } from "../../../util/json-digits.ts";
import { type Api, path } from "../api.ts";
import { number } from "../format.ts";
import { fromField, idempotencyKeys, parseJson, parseMillis } from "../input.ts";
import type { Question } from "../question.ts";
import { Field } from "../parts/basics.tsx";
import type { TopicState } from "../snapshot.ts";

export function produceQuestion(api: Api, { name: topic, groups }: TopicState): Question {
  // The type that the fewest groups would skip.
  const declared = groups.flatMap(({ types }) => types === "any" ? [] : types);
  const [{ name, version } = { name: null, version: 1 }] = declared
    .map((type) => ({
      ...type,
      takers: declared.filter((o) => o.name === type.name && o.version === type.version).length,
    }))
    .sort((a, b) => b.takers - a.takers || b.version - a.version);
  // Sending the same form again after a lost reply must not store the message twice.
  const idempotencyKey = idempotencyKeys();
  return {
    title: `Produce to ${topic}`,
    verb: "Produce",
    body: (
      <>
        <Field label="Payload" hint="JSON">
          <textarea name="payload" rows={7} spellcheck={false} required placeholder='{ "id": "a1" }' />
        </Field>
        <div class="fields">
          <Field label="Name">
            <input name="name" list="names" autocomplete="off" defaultValue={name ?? ""} />
          </Field>
          <datalist id="names">
            {[...new Set(declared.flatMap(({ name }) => name ?? []))].map((name) => <option key={name} value={name} />)}
          </datalist>
          <Field label="Version">
            <input name="version" type="number" min={1} defaultValue={String(version)} required />
          </Field>
          <Field label="Key">
            <input name="key" autocomplete="off" />
          </Field>
          <Field label="Routing key">
            <input name="routingKey" autocomplete="off" />
          </Field>
          <Field label="Tenant">
            <input name="tenant" autocomplete="off" />
          </Field>
          <Field label="Delay" hint="such as 30s">
            <input name="delay" autocomplete="off" />
          </Field>
          <Field label="Expires in" hint="such as 1h">
            <input name="expiresIn" autocomplete="off" />
          </Field>
          <Field label="Priority">
            <select name="priority">
              <option value="high">high</option>
              <option value="" selected>normal</option>
              <option value="low">low</option>
            </select>
          </Field>
        </div>
        <Field label="Headers" hint="JSON">
          <input name="headers" autocomplete="off" spellcheck={false} />
        </Field>
      </>
    ),
    async act(values) {
      const message = {
        name: fromField(values("name")) || undefined,
        version: Number(values("version")),
        payload: parseJson("payload", values("payload")),
        key: fromField(values("key")) || undefined,
        routingKey: fromField(values("routingKey")) || undefined,
        tenant: fromField(values("tenant")) || undefined,
        headers: values("headers").trim() ? parseJson("headers", values("headers")) : undefined,
        delay: values("delay").trim() ? parseMillis("Delay", values("delay")) : undefined,
        expiresIn: values("expiresIn").trim() ? parseMillis("Expires in", values("expiresIn")) : undefined,
        priority: values("priority") || undefined,
      };
      const body = { ...message, idempotencyKey: idempotencyKey(stringifyExact(message)) };
      const { id } = await api.send<{ id: number }>("POST", path`/topics/${topic}/messages`, body);
      return `Produced message ${number(id)} to ${topic}.`;
    },
  };
}
