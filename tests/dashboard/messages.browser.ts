import assert from "node:assert/strict";
import { describe } from "node:test";
import type { Page } from "playwright-core";
import { PermanentError } from "pgtopic";
import { gate, range, until, V1 } from "../support/fixture.ts";
import { button, confirm, dialogOf, drain, goTo, MARKUP, produce, sees, showsIds, test } from "./site.ts";

const PHONE = { viewport: { width: 390, height: 700 } };
const statusOf = (page: Page, group: string) =>
  page.locator(".story > li").filter({ has: page.locator("strong", { hasText: group }) });

/** Notes each different pair of the open message's line and body that the page comes to show. */
async function watchOpenMessage(page: Page) {
  const shown = await page.locator("main").evaluateHandle((main) => {
    const pairs = new Set<string>();
    new MutationObserver(() => {
      const [line, story] = [".line", ".story"].map((part) => main.querySelector(`details[open] ${part}`));
      if (line && story) pairs.add(`${line.textContent} | ${story.textContent}`);
    }).observe(main, { subtree: true, childList: true, characterData: true });
    return pairs;
  });
  return () => shown.evaluate((pairs) => [...pairs]);
}

describe("the dashboard's messages", () => {
  test("shows a job's priority, expiry, progress and result, and cancels it for one group", async (site) => {
    const { client } = site;
    await client.producer("orders", V1).produce("march", {
      priority: "high",
      expiresAt: new Date("2999-01-31T09:00Z"),
    });
    const [running, aborted] = [gate(), gate()];
    void client.consumer("orders", V1, { group: "pdf", results: true }).consume(async (_message, { progress }) => {
      progress({ pages: 3 });
      await running.opened;
      return { url: MARKUP };
    });
    void client.consumer("orders", V1, { group: "mail" }).consume(async (_message, { signal }) => {
      signal.addEventListener("abort", aborted.open);
      await aborted.opened;
    });
    const states = async () => (await client.topics.inspect("orders", { id: 1 }))[0].groups.map(({ state }) => state);
    try {
      await until(async () => String(await states()) === "leased,leased");
      await site.open("#/topics/orders/messages?open=1", async (page) => {
        await sees(page.locator("summary"), "high priority");
        await sees(page.locator(".facts"), "2999-01-31 09:00:00 UTC");
        await sees(statusOf(page, "pdf"), '"pages": 3');
        await button(page, "Cancel for mail").click();
        await confirm(page, "Other groups are not affected", "Cancel message");
        await sees(statusOf(page, "mail"), "It was cancelled for this group.");
        await aborted.opened;
        assert.deepEqual(await states(), ["cancelled", "leased"]);

        await button(page, "Cancel for pdf").click();
        running.open();
        await until(async () => (await states())[1] === "handled");
        await button(dialogOf(page), "Cancel message").click();
        await sees(dialogOf(page), "Nothing was cancelled");
        await page.keyboard.press("Escape");
        await sees(statusOf(page, "pdf"), JSON.stringify(MARKUP));
        assert.equal(await page.locator(".story button, img").count(), 0);
        assert.deepEqual(await states(), ["cancelled", "handled"]);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "wider than a phone");
      }, { ...PHONE, timezoneId: "UTC" });
    } finally {
      running.open();
      aborted.open();
    }
  });

  test("lists pending messages by due time, from their count", async (site) => {
    const producer = site.client.producer("orders", V1);
    await producer.produce("late", { delay: "9d", key: "a" });
    await produce(site, 118);
    await producer.produce("soon", { delay: "1h", key: "b" });
    await drain(site);
    await site.open("#/topics/orders", async (page) => {
      await page.locator(".facts > div").filter({ hasText: "Delayed" }).getByRole("link", { name: "2" }).click();
      await showsIds(page, [120, 1]);
      await page.getByLabel("Key").fill("a");
      await page.keyboard.press("Enter");
      await showsIds(page, [1]);
      await page.getByLabel("Key").fill("");
      await button(page, "Pending").click();
      await showsIds(page, range(50, 71).reverse());

      await producer.produceBatch(range(50).map((payload) => ({ payload, delay: "2d" })));
      await site.advance(7_200_000);
      await button(page, "Pending").click();
      await showsIds(page, range(50, 121));
      await button(page, "Later").click();
      await showsIds(page, [1]);
    });
  });

  test("keeps an inspected or opened message current, with a line that agrees with its body", async (site) => {
    const { client } = site;
    const consumer = client.consumer("orders", V1, { group: "billing", ordering: "none" });
    await consumer.pull();
    await client.producer("orders", V1).produceBatch([
      { payload: 1, key: "k" },
      { payload: 2, key: "k" },
      { payload: "secret", delay: "1h" },
    ]);
    await site.open("#/topics/orders/inspect?key=k&open=1", async (page) => {
      await sees(page.locator(".story"), "unread");
      const shown = await watchOpenMessage(page);
      await drain(site, () => "First");
      await until(async () => await page.locator("summary").getByText("billing: dead").count() === 2);

      await goTo(page, "#/topics/orders/dead/billing?open=1");
      await sees(page.locator("pre"), "First");
      await client.deadLetters.redrive("orders", "billing", { ids: [1] });
      await consumer.drain(() => Promise.reject(new PermanentError("Second")));
      await sees(page.locator(".attempts"), "Second");
      await sees(page.locator("summary"), "Second");

      await goTo(page, "#/topics/orders/messages?open=3");
      await sees(page, "It is due at");
      await client.topics.cancel("orders", { id: 3 });
      await sees(page.locator("summary"), "cancelled");
      const pairs = await shown();
      const disagree = /^billing: unread.*\| billingdead|^billing: dead.*\| billingunread|^\S*First \|.*Second/;
      assert.deepEqual(pairs.filter((pair) => disagree.test(pair) || /^pending.*\|.*cancelled/.test(pair)), []);
      assert.ok(pairs.length >= 4, String(pairs));

      await client.topics.erase("orders", { ids: [3] });
      await sees(page, "an erasure has removed it");
      assert.equal(await page.getByText("secret").count(), 0);
    });
  });

  test("scrolls to a link's open message, whatever loads above it", async (site) => {
    await produce(site, 45);
    await drain(site, (id) => `Failed ${"abcdefgh"[id % 8]}`);
    for (const options of [{}, PHONE]) {
      await site.open("", async (page) => {
        for (const link of ["messages?open=20", "dead/billing?open=2", "dead/billing?open=20", "messages?open=1"]) {
          await goTo(page, `#/topics/orders/${link}`);
          await page.getByRole("region", { name: `Where message ${link.split("=")[1]} stands` }).waitFor();
          if (link.startsWith("dead")) await sees(page, "By error");
          await until(() =>
            page.locator("details[open]").evaluate((open) => {
              const { top, bottom, height } = open.getBoundingClientRect();
              return top >= 0 && (height > innerHeight - 30 ? top < 30 : bottom <= innerHeight);
            }), 20_000);
        }
      }, options);
    }
  });

  test("refuses a time that does not exist, in each field and link", async (site) => {
    await produce(site, 1);
    await drain(site, () => "No");
    // New York's clocks go from 02:00 to 03:00 on that day.
    const skipped = "2026-03-08T02:30";
    await site.open("#/topics/orders/messages", async (page) => {
      await page.getByLabel("From").fill("2026-02-30");
      await page.keyboard.press("Enter");
      await sees(page.getByRole("alert"), "a time that exists");
      assert.equal(await page.getByLabel("From").inputValue(), "2026-02-30");

      for (const link of ["dead/billing?since=2026-02-30", "retries/billing?until=2026-04-31T10:00Z"]) {
        await goTo(page, `#/topics/orders/${link}`);
        await sees(page.getByRole("alert"), `no such time as ${link.split("=")[1]}`);
        assert.equal(await page.getByRole("button", { name: /Discard|Run/ }).count(), 0);
      }
      await goTo(page, "#/topics/orders/dead/billing");
      await showsIds(page, [1]);
      await page.getByLabel("until").fill(skipped);
      await button(page, "Filter").click();
      await sees(page.getByRole("alert"), "no such time");

      await goTo(page, "#/topics/orders/groups");
      await button(page, "Seek").click();
      await page.getByLabel("Go to").selectOption("time");
      await page.locator("[name=time]").fill(skipped);
      await sees(dialogOf(page).getByRole("alert"), "no such time");
    }, { timezoneId: "America/New_York" });
  });
});

describe("the dashboard's keys and tenants", () => {
  test("shows a key's history, and erases no more of it than was counted", async (site) => {
    const { client } = site;
    await client.topics.register("carts", { indexKeys: true });
    const producer = client.producer("carts", V1);
    const key = "cart/7  é ";
    await producer.produceBatch(range(53, 1).map((n) => ({ payload: { sku: n }, key: n === 2 ? "other" : key })));
    const stored = async () => (await client.topics.read("carts")).map(({ id }) => id);
    await site.open("#/topics/carts/messages?open=53", async (page) => {
      await page.locator(".facts a").click();
      await page.getByRole("link", { name: "History" }).click();
      await showsIds(page, [1, ...range(49, 3)]);
      await button(page, "Newer").click();
      await showsIds(page, [52, 53]);
      await sees(page, '{"sku":53}');

      await button(page, "Erase key").click();
      await sees(dialogOf(page), "52 messages will be deleted");
      await page.getByLabel("to confirm").fill("other");
      await page.keyboard.press("Enter");
      await sees(dialogOf(page), "to go ahead");
      await producer.produce("late", { key });
      await page.getByLabel("to confirm").fill(JSON.stringify(key));
      await page.keyboard.press("Enter");
      await sees(dialogOf(page), "53 messages will be deleted");
      assert.equal((await stored()).length, 54);
      await page.getByLabel("to confirm").fill(JSON.stringify(key));
      await page.keyboard.press("Enter");
      await sees(page, "Erased 53 messages.");
      await showsIds(page, []);
      assert.deepEqual(await stored(), [2]);
    });
  });

  test("erases a tenant, and offers each caller only what its token allows", async (site) => {
    const { client } = site;
    await client.producer("orders", V1).produceBatch(
      ["acme", "zeta", "acme"].map((tenant) => ({ payload: 1, tenant, key: "k", delay: "1h" })),
    );
    await drain(site);
    const offered = { viewer: [], "billing-admin": ["Cancel for billing"] };
    for (const [token, expected] of Object.entries(offered)) {
      await site.open("", async (page) => {
        for (const link of ["messages?tenant=acme&open=1", "inspect?key=k&open=2"]) {
          await goTo(page, `#/topics/orders/${link}`);
          await page.getByRole("region", { name: `Where message ${link.at(-1)} stands` }).waitFor();
          assert.deepEqual(await page.getByRole("button", { name: /Cancel|Erase/ }).allTextContents(), expected);
        }
      }, { token });
    }
    await site.open("#/topics/orders/messages?open=3", async (page) => {
      await page.getByRole("link", { name: "acme" }).click();
      await button(page, "Erase tenant").click();
      await page.getByLabel("to confirm").fill("acme");
      await confirm(page, "2 messages will be deleted", "Erase tenant");
      await sees(page, "No message matches");
    });
    assert.deepEqual((await client.topics.read("orders")).map(({ tenant }) => tenant), ["zeta"]);
  });
});
