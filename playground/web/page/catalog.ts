/** The scenarios as text. */
import { SUBJECTS } from "../../subjects.ts";

export interface Listed {
  /** Its number, or `new`. */
  id: string;
  /** Its name in playground/scenarios/. */
  file: string;
  title: string;
  summary: string;
  source: string;
}

/** Set by the build. */
declare const SCENARIOS: Listed[];

const BLANK: Listed = {
  id: "new",
  file: "my-scenario.ts",
  title: "Blank scenario",
  summary: "Write your own. It is kept in this browser, and Copy link shares it.",
  source: `import { defineMessage } from "pgtopic";
import type { Stage } from "../stage.ts";

const Note = defineMessage({ version: 1 });

export default async function ({ client, step, check }: Stage): Promise<void> {
  await step("Produce a message.");
  await client.topics.register("notes");
  const { id } = await client.producer("notes", Note).produce("hello");
  check("Its id", id, 1);
}
`,
};

export const catalog: readonly Listed[] = [...SCENARIOS, BLANK];

export const sections: readonly { title: string; scenarios: readonly Listed[] }[] = [
  ...SUBJECTS.map(({ title, numbers }) => ({
    title,
    scenarios: numbers.map((number) => SCENARIOS.find(({ id }) => id === number)!),
  })),
  { title: "Your own", scenarios: [BLANK] },
];
