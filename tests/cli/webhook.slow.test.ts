import assert from "node:assert/strict";
import { defineMessage } from "pgtopic";
import { openShell } from "../support/cli.ts";
import { fill, onServer, until } from "../support/fixture.ts";
import { newSecret, withReceiver } from "../webhook/receiver.ts";

onServer("pgtopic webhook", (test) => {
  test("posts every type to the URL until it is stopped, and never prints the secret", (fixture) =>
    withReceiver(({ body }, response) => response.writeHead(body.data === 1 ? 422 : 204).end(), async (receiver) => {
      const { client, schema } = fixture;
      const { url, secret, deliveries } = receiver;
      await fill(fixture, 3);
      const args = ["webhook", "t", url, "--group", "g"];
      const unset = await openShell(schema, { PGTOPIC_WEBHOOK_SECRET: "" }).run(args);
      assert.deepEqual([unset.code, await client.groups.list("t")], [2, []]);

      const shell = openShell(schema, { PGTOPIC_WEBHOOK_SECRET: `${newSecret()} ${secret}` });
      const drained = await shell.run([...args, "--drain"]);
      assert.equal(drained.stdout, "2 delivered, 1 failed\n");
      assert.match((await client.deadLetters.list("t", "g"))[0].error, /answered 422/);

      const running = shell.start(...args);
      await client.producer("t", defineMessage({ name: "Later", version: 7 })).produce(0);
      await until(() => deliveries.at(-1)!.body.type === "Later");
      const stopped = await running.stop();
      assert.deepEqual([stopped.code, (await client.groups.list("t"))[0].lag], [0, 0]);
      assert.ok(!JSON.stringify([drained, stopped]).includes(secret.slice(6)));
    }));
});
