import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { describe, it } from "node:test";
import { lock } from "../../src/cli/lock.ts";
import { AWKWARD_NAMES, jsonLines, openShell, parseLines } from "../support/cli.ts";
import { range } from "../support/fixture.ts";

describe("the command line on its embedded database", () => {
  it("serves with nothing configured, locks out a second process, and loses nothing when it is killed", async () => {
    const shell = openShell();
    const topic = AWKWARD_NAMES.slice(0, 4).join();
    // What a first start leaves when it is killed half-way.
    mkdirSync(join(shell.cwd, ".pgtopic/pglite"), { recursive: true });
    writeFileSync(join(shell.cwd, ".pgtopic/pglite/PG_VERSION"), "");
    writeFileSync(join(shell.cwd, ".pgtopic/pglite.unfinished"), "");

    const server = shell.start("serve", "--port", "0");
    const [, token, url] = await server.shows(/curl -H "Authorization: Bearer (\S+)" (http:\/\/127\.0\.0\.1:\d+)/);
    for (const [method, path, body] of [["PUT", "", {}], ["POST", "/messages", { version: 1, payload: "by HTTP" }]]) {
      const reply = await fetch(`${url}/topics/${encodeURIComponent(topic)}${path}`, {
        method,
        headers: { Authorization: `Bearer ${token}` },
        body: JSON.stringify(body),
      });
      assert.equal(reply.status, 200, await reply.text());
    }

    const second = await shell.run(["topic", "list"]);
    assert.equal(second.code, 1);
    assert.match(second.stderr, new RegExp(`in use by process ${server.child.pid}\\b`));

    await server.stop("SIGKILL");
    await shell.ok(["produce", topic], jsonLines([{ version: 2, payload: "\0 by pipe" }]));
    const consumer = shell.start("consume", topic, "--group", topic);
    await consumer.shows(/by pipe.*\n/);
    const { code, stdout } = await consumer.stop();
    assert.equal(code, 0);
    assert.deepEqual(parseLines(stdout).map(({ payload }) => payload), ["by HTTP", "\0 by pipe"]);
    const [group] = await shell.json(["group", "list", topic]);
    assert.deepEqual([group.name, group.versions, group.lag], [topic, [1, 2], 0]);
    assert.deepEqual(readdirSync(join(shell.cwd, ".pgtopic/pglite.lock")), []);
  });

  it("opens no database for help, a list of scenarios or a mistake in the arguments", async () => {
    const shell = openShell();
    assert.match(await shell.ok(["group", "seek", "--help"]), /Examples:\n {2}pgtopic group seek/);
    assert.match(await shell.ok(["play", "--list"]), /^Start here\n {2}01 /);
    const typo = await shell.run(["topic", "regster"]);
    assert.equal(typo.code, 2);
    assert.match(typo.stderr, /Its commands are .*register/);
    // An unset shell variable must not send messages to the embedded database.
    assert.equal((await shell.run(["migrate", "--database-url", ""])).code, 2);
    const badUrl = await shell.run(["migrate", "--database-url", "user:secret@127.0.0.1/db"]);
    assert.equal(badUrl.code, 2);
    assert.doesNotMatch(badUrl.stderr, /secret/);
    assert.doesNotMatch((await shell.run(["postgres://user:secret@127.0.0.1/db"])).stderr, /secret/);
    assert.equal(existsSync(join(shell.cwd, ".pgtopic")), false);
  });
});

describe("the lock on an embedded database", () => {
  /** A directory with a lock file like this process's, but for the part of its name at `index`. */
  async function lockedBy(index: number, value: string) {
    const directory = openShell().cwd;
    const unlock = await lock(directory);
    const name = readdirSync(directory)[0].split("-").with(index, value).join("-");
    unlock();
    writeFileSync(join(directory, name), "");
    return directory;
  }

  it("goes to one of several that ask at once", async () => {
    const directory = openShell().cwd;
    const results = await Promise.allSettled(range(5).map(() => lock(directory)));
    assert.equal(results.filter(({ status }) => status === "fulfilled").length, 1);
  });

  it("is not held by a later process with the same pid", { skip: process.platform !== "linux" }, async () => {
    const directory = await lockedBy(2, "1");
    (await lock(directory))();
    assert.deepEqual(readdirSync(directory), []);
  });

  it("is never taken from another host, where a pid says nothing", async () => {
    await assert.rejects(lock(await lockedBy(1, "elsewhere")), /of another host or container/);
  });
});
