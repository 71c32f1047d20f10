import { defineMessage, defineTopic, PermanentError } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Waiting for a result";
export const summary = "A request waits for its PDF, and is told the truth when there will be none.";

const Render = defineMessage({ name: "Render", version: 1, schema: v.object({ pages: v.number() }) });

export default async function ({ client, step, check, advance }: Stage): Promise<void> {
  const renders = client.topic(defineTopic("renders", { types: [Render] }));
  await renders.register();
  const pdf = renders.group("pdf", { results: { keepFor: "1h" }, onError() {} }, {
    Render({ id, payload: { pages } }, { progress }) {
      if (pages === 0) throw new PermanentError("There is nothing to print");
      for (let page = 1; page <= pages; page++) progress({ page });
      return { url: `/files/${id}.pdf` };
    },
  });

  await step("Two reports are requested, and no worker runs yet.");
  const report = await renders.produce(Render, { pages: 3 });
  const empty = await renders.produce(Render, { pages: 0 });
  check("Asked once", await pdf.waitFor(report.id, { timeout: 0 }), { state: "pending" });

  await step("The request waits, and a worker starts.");
  const [outcome] = await Promise.all([pdf.waitFor(report.id), client.worker([pdf]).drain()]);
  check("The request gets", outcome, { state: "done", result: { url: "/files/1.pdf" }, progress: { page: 3 } });

  await step("The empty report has died. An operator discards its dead letter.");
  await client.deadLetters.discard("renders", "pdf", { all: true });
  check("It is still not done", await pdf.waitFor(empty.id), { state: "dead", error: "There is nothing to print" });

  await step("An hour passes, and the result expires.");
  await advance("1h");
  check("Asking for it is an error", await pdf.waitFor(report.id).catch(({ code }) => code), "OUTCOME_NOT_FOUND");
}
