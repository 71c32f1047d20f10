/** Renders the files of docs/schema from the catalog of a database that it migrates. */
import { join } from "node:path";
import { createClient, type Database } from "pgtopic";
import { systemNames, topicNames } from "../../../../src/postgres/names.ts";
import { placeholdersOf } from "../../../../src/postgres/topic-shape.ts";
import { RELEASE } from "../../../../src/postgres/install/release.ts";
import { root } from "../../../../tools/bootstrap.mjs";
import { type CatalogObject, readCatalog } from "./catalog.ts";
import { dedent, type Definition, findDefinitions } from "./comments.ts";

const SCHEMA = "pgtopic";

/** The database must be empty. Gives each file's path and text. */
export async function renderSchema(database: Database): Promise<[string, string][]> {
  const client = createClient(database);
  await client.migrate();
  const system = await readCatalog(database, SCHEMA);
  const topic = await client.topics.register("example");
  const added = (await readCatalog(database, SCHEMA)).filter(({ name }) => !system.some((each) => each.name === name));

  const names = systemNames(SCHEMA);
  const placeholders = placeholdersOf({ ...topic, names: topicNames(names, topic.id) });
  return [
    file("system.sql", "What all topics share.", system, RELEASE.systemSteps.map((step) => step.sql(names))),
    file(
      "topic.sql",
      "What each topic has. This one has the id 1 and the default settings.",
      added,
      RELEASE.topicSteps.map((step) => step.sql(placeholders)),
    ),
  ];
}

function file(name: string, title: string, objects: CatalogObject[], steps: string[]): [string, string] {
  const definitions = findDefinitions(steps.join("\n"));
  const order = [...definitions.keys()];
  const blocks = objects.toSorted((a, b) => order.indexOf(a.name) - order.indexOf(b.name))
    .map((object) => annotate(object, definitions.get(object.name)));
  const header = `-- ${title}
-- Generated from the catalog by "npm run update:schema", for reading. "pgtopic migrate --sql" prints a script to run.`;
  return [join(root, "docs/schema", name), `${[header, ...blocks].join("\n\n")}\n`];
}

function annotate({ name, sql }: CatalogObject, definition: Definition | undefined): string {
  const text = dedent(sql).replaceAll(`"${SCHEMA}".`, `${SCHEMA}.`);
  if (!definition) return text;
  return definition.comment + text.replaceAll(name, definition.name)
    .replace(/^ {2}"?(\w+)"? /gm, (start, column) => (definition.columns.get(column) ?? "") + start);
}
