import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import type { Browser, Page } from "playwright-core";
import { buildSite, serveSite } from "../../tools/playground-site.mjs";
import { launchBrowser, withPage } from "../support/browser.ts";
import { marksOf, narration, run, sees, texts, write } from "./page.ts";

let browser: Browser;
let site: { url: string; close(): void };

before(async () => {
  [browser, site] = await Promise.all([launchBrowser(), buildSite().then(serveSite)]);
});
after(async () => {
  await browser?.close();
  site?.close();
});

/** With a wish for reduced motion, a run is shown at once. */
function open(hash: string, viewport: { width: number; height: number }, body: (page: Page) => Promise<void>) {
  const initScript = `const real = matchMedia;
    window.matchMedia = (query) => query.includes("reduced-motion") ? { matches: true } : real(query);`;
  return withPage(browser, `${site.url}#${hash}`, body, { viewport, initScript });
}

async function play(page: Page, number: string, step?: string) {
  await page.evaluate((hash) => location.hash = hash, number);
  await sees(page.getByRole("heading", { level: 1 }), number);
  assert.match(await run(page), /passed/);
  if (!step) return;
  await narration(page).getByRole("button", { name: step }).click();
  await sees(page.locator(".caption"), step);
}

/** The texts that are cut off, or that reach out of their label or mark. */
function cramped(page: Page) {
  return page.locator(".lanes").evaluate(async (lanes) => {
    await Promise.allSettled(lanes.getAnimations({ subtree: true }).map(({ finished }) => finished));
    return [...lanes.querySelectorAll(".payload, .note, .label, .mark")].filter((element) => {
      const box = element.getBoundingClientRect();
      const isAbove = [...element.children].some((child) => child.getBoundingClientRect().top < box.top - 1);
      const lines = element.matches(".payload") ? element.textContent!.split("\n").length : 0;
      return isAbove || box.height < lines * 15 || element.scrollWidth > element.clientWidth + 1 ||
        element.scrollHeight > element.clientHeight + 2;
    }).map(({ textContent }) => textContent);
  });
}

describe("the playground's picture", () => {
  it("draws abandoned leases, a long loop's messages, and the lock on a new name", () =>
    open("new", { width: 1280, height: 800 }, async (page) => {
      await write(
        page,
        `import { defineMessage } from "pgtopic"; const Note = defineMessage({ version: 1 });
        export default async function ({ client, newClient, connect, check }) {
          for (const topic of ["jobs", "many"]) await client.topics.register(topic);
          const many = client.producer("many", Note);
          for (let n = 0; n < 600; n++) await many.produce(n);
          check("Handled", (await client.consumer("many", Note, { group: "all" }).drain(() => {})).handled, 600);
          await client.producer("jobs", Note).produceBatch([1, 2, 3, 4].map((payload) => ({ payload })));
          await client.consumer("jobs", Note, { group: "workers" }).pull({ max: 3 });
          await client.groups.seek("jobs", "workers", "latest");
          await newClient({}, connect("alice")).topics.rename("jobs", "tasks");
        }`,
      );
      assert.equal(await run(page), "1 check passed");
      assert.deepEqual(await marksOf(page, "all"), Array(40).fill("✓ handled"));
      assert.deepEqual(await marksOf(page, "workers"), Array(4).fill("abandoned by a seek"));
      const pane = (await page.locator(".picture").boundingBox())!;
      for (const narrow of [page.getByRole("region", { name: "Topic tasks" }), page.locator(".locks")]) {
        assert.ok((await narrow.boundingBox())!.x >= pane.x, "the long log has scrolled the rest out of view");
      }
      const locks = await texts(page.locator(".locker .held"));
      assert.deepEqual(locks.map((text) => text.replace(/^\d\.\s+/, "")).sort(), ["jobs", "tasks"]);
    }));

  it("draws delays, erasures, priorities and runs, and fits a phone", () =>
    open("20", { width: 390, height: 844 }, async (page) => {
      for (const number of ["20", "21", "24"]) {
        await play(page, number);
        assert.deepEqual(await cramped(page), [], number);
        assert.equal(await page.locator(".picture-pane .cut").count(), 0, number);
      }
      const idsByLane = async (kind: string) =>
        await Promise.all((await page.locator(`.lane.${kind}`).all()).map((lane) => texts(lane.locator(".id"))));

      await play(page, "23", "After 40 minutes");
      assert.deepEqual(await texts(page.locator(".card :is(.note, .stamp)")), [
        ...["key ada", "cancelled"],
        ...["key bob", "due in 20m"],
        ...["key ada", "due in 1h"],
      ]);

      await play(page, "26");
      assert.deepEqual(await texts(page.locator(".stamp")), ["erased", "erased"]);
      assert.doesNotMatch(await page.locator(".picture").innerHTML(), /ada/);

      await play(page, "27");
      assert.deepEqual(await idsByLane("priority"), [["#6"], ["#4", "#5"], ["#1", "#2", "#3"]]);

      await play(page, "31", "Ada's order is approved");
      assert.deepEqual(await texts(page.locator(".run .state")), ["done", "waiting"]);
      assert.deepEqual((await idsByLane("run")).map(([first]) => first), ["#1", "#2"]);
      assert.deepEqual(await cramped(page), []);
    }));
});
