import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, it } from "node:test";
import { migrateSql, registerTopicSql } from "pgtopic";
import { openShell } from "../support/cli.ts";
import { onServer } from "../support/fixture.ts";

describe("--sql", () => {
  it("prints the library's script, and creates no embedded database", async () => {
    const shell = openShell();
    assert.equal(await shell.ok(["migrate", "--sql"]), migrateSql());
    assert.equal(
      await shell.ok([
        "topic",
        "register",
        "it's 注文",
        "--retention",
        "7d",
        "--compacted",
        "--sql",
        "--schema",
        "app",
      ]),
      registerTopicSql("it's 注文", { retention: "7d", compacted: true }, { schema: "app" }),
    );
    assert.deepEqual(readdirSync(shell.cwd), []);
  });

  it("prints JSON, and ignores DATABASE_URL", async () => {
    const shell = openShell(undefined, { DATABASE_URL: "not a URL" });
    assert.deepEqual(await shell.json(["migrate", "--sql", "--schema", "app"]), { sql: migrateSql({ schema: "app" }) });
    assert.deepEqual(await shell.json(["topic", "register", "t", "--sql"]), { sql: registerTopicSql("t") });
  });

  it("prints no script for a bad argument", async () => {
    const { code, stdout, stderr } = await openShell().run(["migrate", "--sql", "--schema", "a'b", "--json"]);
    assert.deepEqual([code, stdout, JSON.parse(stderr).error.code], [1, "", "INVALID_ARGUMENT"]);
  });
});

onServer("pgtopic migrate", (test) => {
  test("lists the topics that failed, and says which command to run", async ({ schema, client, run }) => {
    await client.topics.register("broken");
    await run("DELETE FROM $.migration_log WHERE topic_id = 1 AND step >= 2");
    const { code, stderr } = await openShell(schema).run(["migrate", "--json"]);
    const { error } = JSON.parse(stderr);
    assert.deepEqual([code, error.code, error.topics], [1, "MIGRATION_FAILED", ["broken"]]);
    assert.match(error.hint, /^All other topics are up to date\..* run `pgtopic migrate` again/);
  });
});
