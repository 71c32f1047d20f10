import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { compile, lineIn } from "../../playground/web/worker/compile.ts";

const SOURCE = `export default async function ({ say, sql }: Stage): Promise<void> {
  const options = {
    group: "billing",
    lease: '5s',
  };
  await drain(({ id }: Message): void => {
    say("first");
    if (id > 1) {
      say(\`got \${id}\`);
    }
    say(/a+/.source); /* note */
  });
  await sql(\`
    SELECT 1\`);
  say("last");
}
`;

describe("a syntax error names its own line", () => {
  for (
    const [mistake, from, to, line] of [
      ["no closing quote", `"billing"`, `"billing`, 3],
      ["no opening quote", `'5s'`, `five'`, 4],
      ["no quote, in an arrow function", `"first"`, `"first`, 7],
      ["a stray token, in an arrow function", "id > 1", "id > > 1", 8],
      ["no closing backtick", "${id}`", "${id}", 9],
      ["no closing backtick, in the last template", "SELECT 1`", "SELECT 1", 13],
      ["no brace in a template", "${id}", "${id", 9],
      ["no comma", `"billing",`, `"billing"`, 3],
      ["no closing parenthesis", `"first");`, `"first"`, 7],
      ["no closing brace", "    }\n", "\n", 8],
      ["a brace too many", "  };\n", "  };\n  }\n", 6],
      ["an open regular expression", "/a+/.source); /* note */", "/a+);", 11],
      ["an open comment", "note */", "note", 11],
      ["a bad regular expression", "/a+/", "/(a/", 11],
      ["a name that is declared twice", `say("last")`, "const options = 1", 15],
      ["an await outside an async function", `say("first")`, `await say("first")`, 7],
    ] as const
  ) {
    it(mistake, () => {
      assert.throws(() => compile(SOURCE.replace(from, to), () => {}), (error: Error) => {
        assert.deepEqual([error.name, lineIn(error)], ["SyntaxError", line], error.message);
        return true;
      });
    });
  }
});
