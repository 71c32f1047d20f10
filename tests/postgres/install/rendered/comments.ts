/** Finds in the steps' SQL what the catalog does not keep: comments, the case of names, and the order of definition. */

export interface Definition {
  /** As the step spells it. */
  name: string;
  /** The comment lines above it. */
  comment: string;
  /** For a table or a type, the comment lines above each column. */
  columns: Map<string, string>;
}

const COMMENT = String.raw`((?:^ *--.*\n)*)`;
const DEFINITION = new RegExp(
  String.raw`${COMMENT}^ {4}CREATE (?:OR REPLACE )?(?:FUNCTION|TABLE|TYPE|SEQUENCE) "\w+"\.(\w+)` +
    String.raw`(?:(?: AS)? \(\n([^]*?)^ {4}\))?`,
  "gm",
);
const COLUMN = new RegExp(String.raw`${COMMENT}^ {6}(\w+) `, "gm");

/** By lower-case name, in the order of each object's latest definition. */
export function findDefinitions(sql: string): Map<string, Definition> {
  const definitions = new Map<string, Definition>();
  for (const [, comment, name, body = ""] of sql.matchAll(DEFINITION)) {
    const columns = new Map([...body.matchAll(COLUMN)].map(([, above, column]) => [column!, dedent(above!)]));
    definitions.delete(name!.toLowerCase());
    definitions.set(name!.toLowerCase(), { name: name!, comment: dedent(comment!), columns });
  }
  return definitions;
}

/** Removes the indentation that SQL has in a step's file. */
export function dedent(text: string): string {
  return text.replace(/^ {4}/gm, "");
}
