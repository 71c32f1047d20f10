import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { range, V1 } from "../support/fixture.ts";
import { button, confirm, dialogOf, drain, produce, sees, test } from "./site.ts";

/** Confirms, and waits to be asked again with this count. */
async function isAskedAgain(page: Page, verb: string, says: string) {
  await button(dialogOf(page), verb).click();
  await sees(dialogOf(page).getByRole("alert"), "Nothing was done");
  await sees(dialogOf(page), says);
}

export function losses() {
  test("asks again before it destroys more than it showed, until told to go ahead", async (site) => {
    await produce(site, 1);
    await site.open("#/topics/orders/settings", async (page) => {
      await button(page, "Destroy").click();
      await sees(dialogOf(page), "1 message will be deleted");
      await page.getByLabel("to confirm").fill("orders");
      await produce(site, 500);
      await isAskedAgain(page, "Destroy topic", "501 messages will be deleted");
      assert.equal((await site.client.topics.read("orders", { limit: 1000 })).length, 501);

      // As many go as come.
      await site.client.topics.erase("orders", { ids: [1] });
      await produce(site, 1);
      await page.getByLabel("to confirm").fill("orders");
      await isAskedAgain(page, "Destroy topic", "501 messages will be deleted");

      await produce(site, 1);
      await page.getByLabel("even if still more arrives").check();
      await confirm(page, "501 messages", "Destroy topic");
      assert.deepEqual(await site.client.topics.list(), []);
    }, { expectedErrors: [/status of 404/] });
  });

  test("asks again before a seek or a deletion abandons more than it showed", async (site) => {
    await produce(site, 5);
    await drain(site, (id) => id < 3 && "No");
    await site.open("#/topics/orders", async (page) => {
      await button(page, "Seek").click();
      await page.getByLabel("Go to").selectOption("latest");
      await sees(dialogOf(page), "and 0 abandoned");
      await site.client.deadLetters.redrive("orders", "billing", { all: true });
      await isAskedAgain(page, "Seek", "and 2 abandoned");
      await button(page, "Cancel").click();
      assert.deepEqual(await drain(site), [1, 2]);

      await button(page, "Delete").click();
      await sees(dialogOf(page), "0 unhandled messages and 0 dead letters");
      await page.getByLabel("to confirm").fill("billing");
      await produce(site, 3);
      await isAskedAgain(page, "Delete group", "3 unhandled messages");
      assert.equal((await site.client.groups.list("orders")).length, 1);
      await confirm(page, "3 unhandled messages", "Delete group");
      assert.deepEqual(await site.client.groups.list("orders"), []);
    });
  });

  test("previews what retention takes of a compacted topic, and asks again when more has aged", async (site) => {
    await site.client.topics.register("prices", { compacted: true });
    await produce(site, 14, "prices");
    await site.advance(7_200_000);
    await site.open("#/topics/prices/settings", async (page) => {
      await button(page, "Change").click();
      await page.getByRole("textbox", { name: "retention" }).fill("1h");
      await sees(dialogOf(page), "Up to 4 messages older than 1h");
      await site.client.producer("prices", V1).produceBatch(range(3).map((n) => ({ payload: n, key: `k${n}` })));
      await isAskedAgain(page, "Change", "Up to 7 messages");
      assert.equal((await site.client.topics.get("prices"))!.retention, null);
      await confirm(page, "Each key's current value stays", "Change");
    });
    await site.client.upkeep.runOnce();
    assert.equal((await site.client.topics.read("prices")).length, 17 - 7);
  });
}
