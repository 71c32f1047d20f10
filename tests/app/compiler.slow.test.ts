// What the compiler says to a user who gets a typed topic wrong, under the strictest options.
import assert from "node:assert/strict";
import { join } from "node:path";
import { it } from "node:test";
import ts from "typescript";
import { root } from "../../tools/bootstrap.mjs";

const PRELUDE = `
  import type { Transaction } from "kysely";
  import type { Client, Message } from "pgtopic";
  import { Docs, Edited, Note } from "./topics.ts";
  declare const client: Client, message: Message, trx: Transaction<object>;
  const docs = client.topic(Docs);
  docs.produce(Edited, { text: "" }, { key: message.key, tenant: message.tenant, routingKey: message.routingKey });
  client.producer("docs", Edited).produce({ text: "" }, { tenant: undefined, delay: undefined, tx: undefined });`;

const MISTAKES: [string, RegExp][] = [
  ['docs.produce(Note, "")', /"Note".* is not assignable to .*"Created".*"Edited"/],
  ['docs.produce(Edited, { txt: "" })', /'txt' does not exist in type '{ text: string; }'/],
  ['docs.group("g", {}, { Editd() {} })', /'Editd' does not exist/],
  ['docs.produce(Edited, { text: "" }, { tx: trx })', /kyselyAdapter\(trx\)/],
];

it("each mistake is one error, whose first line is short and names it", () => {
  const file = join(root, "tests/app/mistakes.ts");
  const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile);
  const options = { ...ts.parseJsonConfigFileContent(config, ts.sys, root).options, exactOptionalPropertyTypes: true };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (path) => path === file ? [PRELUDE, ...MISTAKES.map(([code]) => code)].join(";\n") : readFile(path);
  const program = ts.createProgram([file], options, host);

  const errors = program.getSemanticDiagnostics(program.getSourceFile(file))
    .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"));
  assert.equal(errors.length, MISTAKES.length, errors.join("\n"));
  for (const [index, [, pattern]] of MISTAKES.entries()) {
    assert.match(errors[index], pattern);
    assert.ok(errors[index].split("\n")[0].length < 400, errors[index]);
  }
});
