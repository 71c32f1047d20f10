import { defineMessage, type Message, PermanentError, RetryLater } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Retries and dead letters";
export const summary = "A failure affects only its own message, which is retried and in the end set aside.";

const Email = defineMessage({ version: 1, schema: v.string() });

export default async function ({ client, step, say, check, advance }: Stage): Promise<void> {
  await client.topics.register("emails");
  const mailer = client.consumer("emails", Email, { group: "mailer", retry: { attempts: 3, backoff: "1m" } });
  const sent: string[] = [];
  let throttled = true;

  function send({ payload, attempt }: Message<string>): void {
    say(`${payload}: attempt ${attempt}`);
    if (payload === "flaky" && attempt === 1) throw new Error("Connection reset");
    if (payload === "broken") throw new Error("Mailbox is full");
    if (payload === "invalid") throw new PermanentError("No such address");
    if (payload === "throttled" && throttled) throw new RetryLater("5m");
    sent.push(`${payload}, attempt ${attempt}`);
  }

  await step("Produce five emails. Four of them will cause trouble.");
  const emails = ["flaky", "broken", "invalid", "throttled", "fine"];
  await client.producer("emails", Email).produceBatch(emails.map((payload) => ({ payload })));

  await step("The first pass.");
  await mailer.drain(send);
  check("The failures do not hold up the last one", sent, ["fine, attempt 1"]);
  check("Nothing is due until the backoff has passed", (await mailer.drain(send)).handled, 0);

  await step("Two minutes later, the retries are due.");
  await advance("2m");
  await mailer.drain(send);
  check("The flaky one gets through", sent.at(-1), "flaky, attempt 2");

  await step("Five minutes more.");
  await advance("5m");
  throttled = false;
  await mailer.drain(send);
  check("RetryLater used no attempt", sent.at(-1), "throttled, attempt 1");

  await step("What could not be sent is kept, with its error.");
  const [broken, invalid] = await client.deadLetters.list("emails", "mailer");
  check("Dead after its last attempt", [broken?.attempt, broken?.error], [3, "Mailbox is full"]);
  check("A PermanentError is dead at once", [invalid?.attempt, invalid?.error], [1, "No such address"]);
  check("Dead letters do not hold the cursor back", (await client.groups.list("emails"))[0]?.committed, 5);
}
