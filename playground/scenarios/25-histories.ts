import { defineMessage, defineTopic, type PgTopicError } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Two buyers, one seat";
export const summary =
  "A key's messages are its history. Of two appends that expect the same last id, only one is stored.";

const Opened = defineMessage({ name: "Opened", version: 1, schema: v.object({ seats: v.number() }) });
const Sold = defineMessage({ name: "Sold", version: 1, schema: v.object({ to: v.string() }) });
const Shows = defineTopic("shows", { types: [Opened, Sold], indexKeys: true });

export default async function ({ client, step, check }: Stage): Promise<void> {
  const shows = client.topic(Shows);
  await shows.register();
  async function look(show: string): Promise<{ left: number; lastId: number | null }> {
    const { messages, lastId } = await shows.load(show);
    const left = messages.reduce((seats, message) => message.name === "Opened" ? message.payload.seats : seats - 1, 0);
    return { left, lastId };
  }
  const sell = (show: string, to: string, expect: number | null): Promise<string> =>
    shows.append(show, [{ type: Sold, payload: { to } }], { expect }).then(
      () => "sold",
      (error: PgTopicError) => error.code,
    );

  await step("Two shows open with one seat each. An append that expects null needs a new key.");
  for (const show of ["friday", "sunday"]) {
    await shows.append(show, [{ type: Opened, payload: { seats: 1 } }], { expect: null });
  }

  await step("Ada and Bob both load Friday's history, and see the seat.");
  const [ada, bob] = await Promise.all([look("friday"), look("friday")]);
  check("What they see", [ada, bob], [{ left: 1, lastId: 1 }, { left: 1, lastId: 1 }]);

  await step("Both buy it at once. Each expects the last id that they saw.");
  const outcomes = await Promise.all([sell("friday", "Ada", ada.lastId), sell("friday", "Bob", bob.lastId)]);
  check("Their outcomes", outcomes, ["sold", "KEY_CONFLICT"]);

  await step("Bob loads again, finds Friday sold out, and tries Sunday. That key has a last id of its own.");
  check("Seats left on Friday", (await look("friday")).left, 0);
  check("His outcome", await sell("sunday", "Bob", (await look("sunday")).lastId), "sold");

  await step("A group receives the same messages, and nothing of the append that lost.");
  const buyers: string[] = [];
  await client.consumer("shows", Sold, { group: "tickets" }).drain(({ payload }) => void buyers.push(payload.to));
  check("Tickets go to", buyers, ["Ada", "Bob"]);
}
