import assert from "node:assert/strict";
import { mkdtemp, readdir, readFile, rm, utimes, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { describe, it } from "node:test";
import { type Cache, openCache } from "../../src/testing/pglite/cache.ts";

/** Gives `body` a cache directory of its own. */
function test(name: string, body: (directory: string) => Promise<void>) {
  it(name, async () => {
    const before = process.env.PGTOPIC_CACHE_DIR;
    const directory = process.env.PGTOPIC_CACHE_DIR = await mkdtemp(join(tmpdir(), "pgtopic-cache-"));
    try {
      await body(directory);
    } finally {
      process.env.PGTOPIC_CACHE_DIR = before ?? "";
      await rm(directory, { recursive: true });
    }
  });
}

const open = async (recipe = "a") => await openCache(recipe) as Cache;
const textIn = async (cache: Cache) => await (await cache.read())?.text();

describe("the harness's cache", () => {
  test("keeps an entry for each recipe, and removes others once they are old", async (directory) => {
    await (await open("a")).write(new Blob(["first"]));
    const [first] = await readdir(directory);
    assert.equal(await textIn(await open("b")), undefined);
    await (await open("b")).write(new Blob(["second"]));
    assert.equal(await textIn(await open("a")), "first");

    await writeFile(join(directory, "notes.txt"), "");
    for (const name of [first, "notes.txt"]) await utimes(join(directory, name), 1, 1);
    await (await open("c")).write(new Blob(["third"]));
    assert.equal(await textIn(await open("a")), undefined);
    assert.equal((await readdir(directory)).length, 3);
  });

  test("never shows part of an entry while many write it", async (directory) => {
    const cache = await open();
    const texts = [..."abcdef"].map((letter) => letter.repeat(1_000_000));
    await cache.write(new Blob([texts[0]]));
    let writing = true;
    const writes = Promise.all(texts.map((text) => cache.write(new Blob([text])))).finally(() => writing = false);
    while (writing) assert.ok(texts.includes(await textIn(cache) ?? ""));
    await writes;
    assert.equal((await readdir(directory)).length, 1);
  });

  test("takes a damaged entry for none, and writes over it", async (directory) => {
    const cache = await open();
    await cache.write(new Blob(["data directory"]));
    const file = join(directory, (await readdir(directory))[0]);
    const whole = await readFile(file);
    for (const damaged of [whole.subarray(0, -1), new Uint8Array(), Uint8Array.from(whole).fill(0, 40, 41)]) {
      await writeFile(file, damaged);
      assert.equal(await textIn(cache), undefined);
    }
    await cache.write(new Blob(["data directory"]));
    assert.equal(await textIn(cache), "data directory");
  });

  test("does without a directory that cannot be made", async (directory) => {
    await writeFile(join(directory, "file"), "");
    process.env.PGTOPIC_CACHE_DIR = join(directory, "file", "cache");
    const cache = await open();
    await cache.write(new Blob(["data directory"]));
    assert.equal(await textIn(cache), undefined);
  });
});
