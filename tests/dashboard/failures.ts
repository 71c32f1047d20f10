import assert from "node:assert/strict";
import { range, V1 } from "../support/fixture.ts";
import {
  button,
  confirm,
  deadIds,
  dialogOf,
  drain,
  focused,
  hasFocus,
  produce,
  sees,
  showsIds,
  tabTo,
  test,
} from "./site.ts";

export function failures() {
  test("finds a dead letter and redrives it, by keyboard alone", async (site) => {
    await produce(site, 3);
    await drain(site, (id) => id === 2 && "The card was declined");
    await site.open("", async (page) => {
      await tabTo(page, page.getByRole("link", { name: "Dead letters of orders" }));
      assert.doesNotMatch(page.url(), /token/);
      await page.keyboard.press("Enter");
      await tabTo(page, page.getByLabel("Select message 2"));
      await page.keyboard.press("Space");
      await page.keyboard.press("Tab");
      await page.keyboard.press("Enter");
      await sees(page.locator("pre"), "The card was declined");
      await page.keyboard.press("Shift+Tab");
      await page.keyboard.press("Shift+Tab");

      // A dialog opens on Cancel, and gives the focus back.
      await page.keyboard.press("Enter");
      await sees(dialogOf(page), "1 dead letter will be discarded.");
      await page.keyboard.press("Enter");
      await dialogOf(page).waitFor({ state: "detached" });
      assert.ok(await hasFocus(button(page, "Discard 1 selected")));

      await page.keyboard.press("Shift+Tab");
      await page.keyboard.press("Enter");
      await sees(dialogOf(page), "1 dead letter will be delivered again.");
      await page.keyboard.press("Tab");
      await page.keyboard.press("Enter");
      await sees(page, "Redrove 1 dead letter.");
      await sees(page, "No dead letters");
      await focused(page.getByRole("region", { name: "Dead letters of billing" }));
    });
    assert.deepEqual(await drain(site), [2]);
  });

  test("redrives one kind of error on every page, and discards only what it counted", async (site) => {
    await produce(site, 300);
    await drain(site, (id) => id % 3 === 0 ? `No customer c${id}` : `status code ${id % 3 === 1 ? 503 : 400}`);
    await site.open("#/topics/orders/dead", async (page) => {
      const kind = (text: string) => page.getByRole("region", { name: "By error" }).getByRole("button", { name: text });
      await kind("status code 503").click();
      await button(page, "Redrive 100 matching").click();
      await confirm(page, "100 dead letters will be delivered again.", "Redrive");
      assert.deepEqual(await drain(site), range(100).map((n) => 3 * n + 1));

      await kind("No customer").click();
      await button(page, "Discard 100 matching").click();
      await sees(dialogOf(page), "100 dead letters will be discarded.");
      await produce(site, 1);
      await drain(site, () => "No customer c301");
      await confirm(page, "100 dead letters", "Discard");
      assert.deepEqual(await deadIds(site), [...range(100).map((n) => 3 * n + 2), 301]);
    });
  });

  test("sorts errors into kinds that never overlap, and discards exactly one", async (site) => {
    await produce(site, 600);
    const errors = [
      (id: number) => `Charge failed for order ${id}`,
      (id: number) => `Charge failed for order ${id} (caused by The card was declined)`,
      (id: number) =>
        `Mailbox ${String(id).replace(/\d/g, (digit) => "ghijklmnop"[+digit]!)}@example.com does not exist`,
    ];
    const kindOf = (id: number) => [0, 1, 1, 2, 2, 2][id % 6]!;
    await drain(site, (id) => errors[kindOf(id)]!(id));
    await site.open("#/topics/orders/dead", async (page) => {
      const rows = page.getByRole("region", { name: "By error" }).getByRole("button");
      await sees(rows, "Mailbox … does not exist");
      assert.deepEqual(await rows.locator("strong").allTextContents(), ["300", "200", "100"]);
      await rows.last().click();
      await button(page, "Discard 100 matching").click();
      await confirm(page, "100 dead letters will be discarded.", "Discard");
      assert.deepEqual(await deadIds(site), range(600, 1).filter((id) => kindOf(id) !== 0));
    });
  });

  test("shows the new error of a letter that is redriven elsewhere and dies anew", async (site) => {
    await produce(site, 1);
    await drain(site, () => "The old fault");
    await site.open("#/topics/orders/dead/billing?open=1", async (page) => {
      await sees(page.locator("pre"), "The old fault");
      await button(page, "Discard all").click();
      await sees(dialogOf(page), "1 dead letter will be discarded.");
      await site.advance(1000);
      await site.client.deadLetters.redrive("orders", "billing", { all: true });
      await drain(site, () => "The new fault");
      for (const part of ["summary", "pre", ".kinds"]) await sees(page.locator(part), "The new fault");
      await confirm(page, "1 dead letter", "Discard");
      await sees(page, "Discarded 0 dead letters.");
      assert.deepEqual(await deadIds(site), [1]);
    });
  });

  test("keeps ticks across pages, and never turns their button into one for all", async (site) => {
    await produce(site, 120);
    await drain(site, () => "No");
    await site.open("#/topics/orders/dead/billing", async (page) => {
      for (const id of [2, 3]) await page.getByLabel(`Select message ${id}`, { exact: true }).check();
      await button(page, "Next").click();
      await page.getByLabel("Select message 60").check();
      await sees(page, "2 selected not shown here");
      await button(page, "Previous").focus();
      await page.keyboard.press("Enter");
      assert.ok(await page.getByLabel("Select message 2", { exact: true }).isChecked());
      assert.ok(await hasFocus(button(page, "Previous")));

      await site.client.deadLetters.discard("orders", "billing", { ids: [2, 3] });
      await sees(page, "1 – 50 of 118");
      assert.equal(await button(page, "Discard all").count(), 0);
      await button(page, "Discard 3 selected").focus();
      await page.keyboard.press("Enter");
      await confirm(page, "2 of those selected are no longer in the list.", "Discard");
      assert.deepEqual(await deadIds(site), range(120, 1).filter((id) => ![2, 3, 60].includes(id)));

      await focused(button(page, "Discard selected"));
      await page.keyboard.press("Enter");
      await sees(page, "1 – 50 of 117");
      assert.equal(await dialogOf(page).count(), 0);
    });
  });

  test("pages on when others discard, filters to the minute's end, and keeps to the linked group", async (site) => {
    await produce(site, 300);
    await drain(site, () => "No");
    await site.client.consumer("orders", V1, { group: "audit" }).pull({ max: 1 });
    await site.open("#/topics/orders/dead/billing", async (page) => {
      for (const first of [1, 51, 101]) {
        await sees(page, `${first} – ${first + 49} of 300`);
        await button(page, "Next").click();
      }
      await sees(page, "151 – 200 of 300");
      await site.client.deadLetters.discard("orders", "billing", { limit: 100 });
      await sees(page, "51 – 100 of 200");
      await button(page, "Next").click();
      await showsIds(page, range(50, 201));

      await site.run(`UPDATE $.delivery_1 SET failed_at = '2020-01-31 11:16:34Z' WHERE message_id = 299`);
      await page.getByLabel("Died until").fill("2020-01-31T12:16");
      await button(page, "Filter").click();
      await showsIds(page, [299]);
      await sees(page.locator("summary"), "2020-01-31 12:16:34 UTC+1");

      await button(page, "Discard 1 matching").click();
      await sees(dialogOf(page), "1 dead letter will be");
      await page.evaluate(() => history.back());
      await dialogOf(page).waitFor({ state: "detached" });
      await showsIds(page, range(50, 201));
      assert.equal(await page.getByLabel("Died until").inputValue(), "");
      assert.equal((await deadIds(site)).length, 200);

      await site.client.groups.delete("orders", "billing");
      await sees(page, 'There is no group "billing"');
      assert.equal(await page.getByRole("button", { name: "Discard" }).count(), 0);
    }, { timezoneId: "Europe/Berlin", expectedErrors: [/status of 404/] });
  });

  test("lists retries with their errors and stacks, and runs them now", async (site) => {
    await produce(site, 3);
    const consumer = site.client.consumer("orders", V1, { group: "billing", retry: { backoff: "1h" } });
    await consumer.drain(({ id }) => Promise.reject(new Error(id === 2 ? "Timed out" : "The bank is down")));
    await site.open("#/topics/orders/retries", async (page) => {
      await page.locator("summary").filter({ hasText: /1 failed, due in .*Timed out/ }).click();
      await sees(page.locator("pre"), "failures.ts");
      await page.getByLabel("Error contains").fill("bank");
      await page.keyboard.press("Enter");
      await button(page, "Run 2 matching now").click();
      await confirm(page, "2 retries will be due at once.", "Run");
    });
    assert.deepEqual((await consumer.pull()).messages.map(({ id }) => id), [1, 3]);
  });
}
