import assert from "node:assert/strict";
import { openShell } from "../support/cli.ts";
import { onServer, range, V1 } from "../support/fixture.ts";

const CAPPED = { NODE_OPTIONS: "--max-old-space-size=128" };

/** Empty objects take the most memory for their size. */
const dense = (bytes: number) => `[${"{},".repeat(Math.floor(bytes / 3) - 1)}{}]`;
const message = (payload: string) => `{"version":1,"payload":${payload}}\n`;

onServer("the command line in a heap of 128 MiB", (test) => {
  test("refuses a large line before it parses it", async ({ schema, client }) => {
    await client.topics.register("t");
    const { code, stderr } = await openShell(schema, CAPPED).run(["produce", "t"], message(dense(6_900_000)));
    assert.equal(code, 1);
    assert.match(stderr, /Line 1: the message is too large/);
  });

  test("tails messages of 1 MiB", async ({ schema, client }) => {
    await client.topics.register("t");
    const payload = JSON.parse(dense(2 ** 20 - 1));
    await client.producer("t", V1).produceBatch(range(8).map(() => ({ payload })));
    for (const options of [["--no-follow"], ["--from", "earliest", "--max", "8"]]) {
      const printed = await openShell(schema, CAPPED).ok(["tail", "t", ...options]);
      assert.deepEqual(printed.match(/(?<="id":)\d+/g).map(Number), range(8).map((n) => n + 1));
    }
  });

  test("serves on after a body of empty objects, and takes the largest payload of them", async ({ schema, client }) => {
    await client.topics.register("t");
    const server = openShell(schema, CAPPED).start("serve", "--port", "0", "--json");
    const { url, token } = JSON.parse((await server.shows(/.*\n/))[0]);
    async function post(body: string) {
      const init = { method: "POST", headers: { Authorization: `Bearer ${token}` }, body };
      const reply = await fetch(`${url}/topics/t/messages`, init);
      return `${reply.status} ${await reply.text()}`;
    }
    assert.match(await post(message(dense(4_190_000))), /^413 .*brackets/);
    assert.match(await post(message(dense(1_000_000)).repeat(4)), /^413 .*brackets/);
    assert.match(await post(message(dense(2 ** 20 - 1))), /^200 /);
    assert.equal((await server.stop()).code, 0);
  });
});
