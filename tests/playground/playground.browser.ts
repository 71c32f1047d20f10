import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { after, before, describe, it } from "node:test";
import type { Browser, Page } from "playwright-core";
import { scenarios } from "../../playground/scenarios.ts";
import { buildSite, serveSite } from "../../tools/playground-site.mjs";
import { launchBrowser, type PageOptions, withPage } from "../support/browser.ts";
import {
  button,
  choose,
  execute,
  marksOf,
  narration,
  problem,
  run,
  scenario,
  sees,
  source,
  status,
  tabTo,
  texts,
  write,
} from "./page.ts";

const MARKUP = `<img src=x onerror=alert(1)><b>bold</b>`;

const NOTES = `await client.topics.register("notes"); const notes = client.producer("notes", Note); ` +
  `const reader = client.consumer("notes", Note, { group: "reader" }); await notes.produce(1);`;

let browser: Browser;
let files: Map<string, Uint8Array>;
let site: { url: string; close(): void };

before(async () => {
  [browser, files] = await Promise.all([launchBrowser(), buildSite()]);
  // Under a sub-path, as on a static host.
  site = await serveSite(files, { base: "/docs/try/" });
});
after(async () => {
  await browser?.close();
  site?.close();
});

/** A run is shown at once unless it is `paced`. Browsers report that as a wish for reduced motion. */
function open(
  hash: string,
  body: (page: Page) => Promise<void>,
  { paced = false, url = site.url, ...options }: PageOptions & { paced?: boolean; url?: string } = {},
) {
  const viewport = { width: 1280, height: 800 };
  // Firefox cannot be told to emulate a media feature.
  const initScript = `const real = matchMedia;
    window.matchMedia = (query) => query.includes("reduced-motion") ? { matches: ${!paced} } : real(query);`;
  return withPage(browser, `${url}#${hash}`, body, { viewport, initScript, ...options });
}

const rewind = (page: Page) => page.getByRole("slider", { name: "Rewind" }).press("ArrowLeft");

describe("the playground", () => {
  /** What the picture alone has to show when these scenarios end. */
  const pictures: Record<string, (page: Page) => Promise<void>> = {
    async "03"(page) {
      const states = () => texts(page.locator(".locker .state"));
      const [alice, bob, ...unsorted] = await states();
      assert.deepEqual([alice, bob], ["committed", "waited for alice, committed"]);
      assert.equal(unsorted.filter((state) => state === "aborted by the deadlock").length, 1);
      assert.equal(await page.locator(".picture-pane .cut").count(), 0);
      for (let moves = 0; (await states())[2] !== "waits for dave: deadlock"; moves++) {
        assert.ok(moves < 5, "the deadlock is never drawn");
        await rewind(page);
      }
      await page.getByRole("button", { name: "Bob starts the opposite rename" }).click();
      await sees(page.locator(".caption"), "Bob starts");
      assert.deepEqual(await states(), ["holds", "waits for alice"]);
    },
    async "05"(page) {
      await page.getByRole("tab", { name: "SQL console" }).click();
      for (const [example, result] of [["The log", '"tea"'], ["Cursors", "claimed"], ["Topics", "orders"]]) {
        await button(page, example).click();
        await sees(page.locator(".console table"), result);
      }
    },
    async "07"(page) {
      await page.getByRole("button", { name: "The group waits." }).click();
      await sees(page.locator(".tag"), "an open transaction");
      assert.deepEqual(await marksOf(page, "ledger"), ["✓ handled", "✓ handled", "waits for a commit", "unread"]);
    },
    async "04"(page) {
      const [done, skip1, skip2] = ["✓ handled", "skipped it is v1", "skipped it is v2"];
      assert.deepEqual(await marksOf(page, "old-app"), [done, skip2, done, skip2, skip2]);
      assert.deepEqual(await marksOf(page, "new-app"), [skip1, done, skip1, done, done]);
      await page.getByRole("tab", { name: /^SQL sent \(\d+\)/ }).click();
      await sees(page.locator("summary"), /claim_1/);
    },
    async "11"(page) {
      const jam = page.locator(".lane.key", { hasText: "key jam" });
      assert.deepEqual(await texts(jam.locator(".note")), ["loses to v2", "★ current", "loses to rank 0"]);
      assert.deepEqual(await texts(jam.locator(".arrow.tip")), ["copy of #2"]);
      assert.equal(await page.locator(".picture-pane .cut").count(), 0);
    },
    async "15"(page) {
      await page.getByRole("button", { name: "The lease expires." }).click();
      await sees(page.locator(".caption"), "The lease expires.");
      assert.deepEqual(await marksOf(page, "workers"), [
        ...Array(3).fill("lease expired"),
        ...Array(3).fill("✓ handled"),
      ]);
      assert.deepEqual(await texts(page.locator(".cursor")), ["claimed 6", "committed 0"]);
    },
  };

  it("runs every scenario, and draws what it does", () =>
    open("01", async (page) => {
      for (const number of scenarios.keys()) {
        await choose(page, number);
        assert.match(await run(page), /^\d+ checks passed$/, `${number}: ${await narration(page).innerText()}`);
        await pictures[number]?.(page);
      }
    }));

  it("runs edited source, explains its errors, and stops an endless loop", () =>
    open("04", async (page) => {
      await write(page, scenario(`const sum: number = 1 + 1;\ncheck("Sum", sum, 3);`));
      assert.equal(await run(page), "1 of 1 check failed");
      await sees(narration(page), "Sum expected 3 but got 2");
      await sees(page.locator(".line-failed"), `check("Sum"`);

      for (
        const [text, error] of [
          [scenario("const = 1;"), /Line 3: SyntaxError/],
          [scenario(`[1].map(() => {\nsay("one);\nsay("two");\n});`), /Line 4: SyntaxError: Unterminated string/],
          [scenario("const a = 1;\nconst a = 2;"), /Line 4: SyntaxError.*already been declared/],
          [scenario("\nnothing();"), /Line 4: ReferenceError: nothing is not defined/],
          [scenario(`await client.topics.read("absent");`), /Line 3: TOPIC_NOT_FOUND.*Register it/],
          [scenario(`client.topics.register("notes");`), /Line 3: register\(\) was never awaited/],
          [
            scenario(`${NOTES}\nawait reader.drain((message) => mesage.id);`),
            /Line 4: The attempt at #1 failed with ReferenceError/,
          ],
          [
            scenario(`${NOTES}\nawait client.transaction(() => notes.produce(2));`),
            /Line 4: .*open and idle.*\{ tx \}/,
          ],
          [`import fs from "node:fs"; fs;`, /Cannot import "node:fs".*valibot/],
          ["", /There is nothing to run/],
        ] as const
      ) {
        await write(page, `${text} `);
        assert.equal(await run(page), "Failed with an error");
        await sees(problem(page), error);
      }

      await page.getByRole("tab", { name: "Dashboard" }).click();
      await sees(problem(page), "There is nothing to run");
      await page.getByRole("tab", { name: "Scenario" }).click();

      await write(page, scenario(`setTimeout(() => check("Late", 1, 2), 500);`));
      await button(page, "Run").click();
      await sees(status(page), "1 of 1 check failed");
      await sees(problem(page), /Line 3: Late.*Expected 2, but got 1/);

      await write(
        page,
        scenario(
          `const make = (text) => [new URL(text, "http://a"), RegExp(text), new Response(text), new Blob([text])];
          make("x").forEach((value, index) => check("Different", value, make("y")[index]));
          check("Same", [make("x").slice(0, 2), new Headers({ a: 1 })], [make("x").slice(0, 2), new Headers({ a: 1 })]);`,
        ),
      );
      assert.equal(await run(page), "4 of 5 checks failed");
      await sees(narration(page).locator(".check.passed"), "Same");

      await write(page, scenario(`for (;;) say("again");`));
      await button(page, "Run").click();
      await sees(narration(page), "Only the first 1000");
      await sees(status(page), "endless loop, press Stop");
      await button(page, "Stop").click();
      await sees(status(page), "Stopped");

      await button(page, "Undo my edits").click();
      assert.equal(await run(page), "6 checks passed");
    }));

  it("shows markup as text, and shares the scenario's data with the console and the dashboard", () =>
    open("01", async (page) => {
      await write(
        page,
        `import { defineMessage, PermanentError } from "pgtopic";
         const Note = defineMessage({ version: 1 }), text = ${JSON.stringify(MARKUP)};
         export default async function ({ client, step }) {
           await step(text);
           await client.topics.register("notes");
           await client.producer("notes", Note).produce(text, { key: text });
           await client.consumer("notes", Note, { group: "reader" }).drain(() => { throw new PermanentError(text) });
         }`,
      );
      await run(page);
      await sees(page.locator(".card .payload"), MARKUP);
      await sees(narration(page), MARKUP);
      assert.deepEqual(await marksOf(page, "reader"), ["✗ dead"]);
      await sees(await execute(page, "SELECT key FROM message_log_1"), MARKUP);
      await sees(await execute(page, "BEGIN; DELETE FROM message_log_1"), "so it was rolled back");

      await page.getByRole("tab", { name: "Dashboard" }).click();
      await page.getByRole("link", { name: "Dead letters of notes" }).click();
      await sees(page.locator(".dashboard-pane summary"), MARKUP);
      assert.equal(await page.locator("main img").count(), 0);
      await page.getByLabel("Select message 1").check();
      await button(page, "Redrive 1 selected").click();
      await sees(page.getByRole("dialog"), "1 dead letter will be delivered again");
      await button(page, "Redrive").click();
      await page.getByText("Redrove 1 dead letter.").waitFor();

      // The live tail is a stream, which has to cross from the worker while it is still open.
      await page.getByRole("link", { name: "Messages" }).click();
      await button(page, "Live").click();
      await sees(page.locator(".dashboard-pane summary"), "onerror");
      await button(page, "Produce").click();
      await page.getByRole("dialog").getByLabel("Payload").fill('"from the dashboard"');
      await page.getByRole("dialog").getByRole("button", { name: "Produce" }).click();
      await sees(page.locator(".dashboard-pane summary"), "from the dashboard");

      await page.getByRole("tab", { name: "Scenario" }).click();
      await sees(page.locator(".card"), "from the dashboard");
      await sees(page.locator(".mark"), "due now");

      const counts = await execute(
        page,
        "CREATE TABLE public.mine (n int); INSERT INTO mine VALUES (1), (2); DELETE FROM mine WHERE n = 1; ANALYZE mine",
      );
      assert.deepEqual(await texts(counts.locator("p")), [
        "Done.",
        "Done: 2 rows changed.",
        "Done: 1 row changed.",
        "Done.",
      ]);
      await button(page, "Reset").click();
      await page.locator(".picture").waitFor({ state: "detached" });
      await counts.locator("p").first().waitFor({ state: "detached" });
      await sees(await execute(page, "TABLE public.mine"), `relation "public.mine" does not exist`);
      await sees(await execute(page, "TABLE topic"), "0 rows");
    }));

  it("shows a scenario's workflow runs in the dashboard", () =>
    open("31", async (page) => {
      await run(page);
      await page.getByRole("tab", { name: "Dashboard" }).click();
      const pane = page.locator(".dashboard-pane");
      for (const name of ["workflows", "Runs", "Done", "bob"]) {
        await pane.getByRole("link", { name, exact: true }).click();
      }
      await sees(pane.getByRole("list", { name: "Timeline" }), /timed out\s*after 3 d/);
    }));

  it("goes step by step from a link, at reading pace, by keyboard, on a phone", () =>
    open("04", async (page) => {
      await tabTo(page, button(page, "Step"));
      await page.keyboard.press("Enter");
      await sees(narration(page), "Next: A group that knows only v1");
      assert.deepEqual([await page.locator(".card").count(), await page.locator(".mark").count()], [5, 0]);

      await page.keyboard.press("Enter");
      await sees(narration(page), "Next: A group that knows only v2");
      assert.equal(await page.locator(".mark").count(), 5);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page is too wide");

      await tabTo(page, source(page));
      await page.keyboard.press("ControlOrMeta+Enter");
      await sees(status(page), "6 checks passed");
      await tabTo(page, page.getByRole("tab", { name: "Narration" }));
      await page.keyboard.press("ArrowLeft");
      await button(page, "Execute").waitFor();
    }, { viewport: { width: 390, height: 844 }, paced: true }));

  it("starts each run clean, and says what the picture leaves out", () =>
    open("new", async (page) => {
      assert.equal(await run(page), "1 check passed");
      await write(
        page,
        scenario(`${NOTES}
        await notes.produceBatch(Array.from({ length: 59 }, (_, payload) => ({ payload })));
        await sql("CREATE TABLE orders_2024 AS SELECT generate_series(1, 30) AS n");
        setInterval(() => globalThis.ticked = true, 1);`),
      );
      await run(page);
      await sees(page.locator(".tag"), "20 earlier rows not shown");
      assert.deepEqual(await texts(page.locator(".picture caption")), ["table orders_2024 (8 of 30 rows)"]);
      await button(page, "← more").click();
      await button(page, "more →").waitFor();

      await choose(page, "01");
      await write(page, scenario(`check("Left behind", globalThis.ticked, undefined);`));
      assert.equal(await run(page), "1 check passed");
    }));

  it("stays at the step where it is stopped", () =>
    open("11", async (page) => {
      await button(page, "Run").click();
      await page.evaluate(`new Promise((resolve) => {
        const watch = new MutationObserver(() => {
          if (document.querySelectorAll(".narration .step").length < 2) return;
          watch.disconnect();
          document.querySelectorAll(".controls button")[2].click();
          resolve();
        });
        watch.observe(document.body, { childList: true, subtree: true });
      })`);
      await sees(status(page), "Stopped");
      await sees(await execute(page, "TABLE topic"), "0 rows");
      assert.equal(await page.locator(".narration .step").count(), 2);
    }, { paced: true }));

  it("keeps edits, and shares them by a link that runs nothing by itself", async () => {
    const [mine, theirs] = [scenario(`say("mine");`), scenario(`check("Grüße 🫖", 1, 1);`)];
    let link = "";
    await open("04", async (page) => {
      await write(page, theirs);
      await page.reload();
      await sees(source(page), "Grüße 🫖");
      await button(page, "Copy link").click();
      await sees(page.locator(".source-pane .notice"), /Link copied|address bar/);
      link = page.url();

      await write(page, `// ${randomBytes(30_000).toString("hex")}`);
      await button(page, "Copy link").click();
      await sees(page.locator(".source-pane .notice"), "too large for a link");
      assert.equal(page.url(), `${site.url}#04`);
    });

    await open(link.split("#")[1], async (page) => {
      await sees(source(page), "Grüße 🫖");
      await sees(page.locator("header"), "only when you press Run");
      await sees(status(page), "Ready");
      assert.equal(await page.locator(".check").count(), 0);
      assert.equal(await run(page), "1 check passed");

      await choose(page, "04");
      await sees(source(page), "Version skipping");
      await write(page, mine);
      await page.goto(`${link}).`);
      await sees(source(page), "Grüße 🫖");
      await write(page, `${theirs} // changed`);
      await page.reload();
      await sees(source(page), "changed");
      await choose(page, "04");
      await sees(source(page), "mine");

      const bomb = gzipSync(" ".repeat(10_000_000)).toString("base64url");
      for (
        const [broken, message] of [
          [link.slice(0, -9), "damaged"],
          [`${site.url}#04&source=${bomb}`, "too large"],
          [`${link.slice(0, -30)}${link.at(-30) === "A" ? "B" : "A"}${link.slice(-29)}`, "damaged"],
          [`${link}${"A".repeat(40_000)}`, "too large"],
          [`${site.url}#04&source=`, "damaged"],
        ]
      ) {
        await page.goto(broken);
        await sees(page.getByRole("alert"), message);
      }
    });
  });

  it("loses nothing that two tabs write, or that Undo takes away", () =>
    open("new", async (older) => {
      const drafts = (page: Page) => page.getByRole("list", { name: "Drafts" }).locator("[aria-current]");
      const newer = await older.context().newPage();
      await newer.goto(older.url());
      await write(newer, "// an hour of work");
      await older.bringToFront();
      await write(older, "// a keystroke");
      await button(older, "Drafts (2)").waitFor();
      await newer.bringToFront();
      await newer.reload();
      await sees(source(newer), "an hour of work");
      await write(newer, "// another scenario");
      await newer.close();

      await button(older, "Undo my edits").click();
      await sees(source(older), "Produce a message.");
      await button(older, "Restore my edits").click();
      await sees(source(older), "a keystroke");
      await button(older, "Undo my edits").click();
      await write(older, "// after Undo");
      await older.reload();
      await button(older, "Drafts (4)").click();
      const written = ["// after Undo", "// another scenario", "// a keystroke", "// an hour of work"];
      assert.deepEqual(await texts(drafts(older).locator("code")), written);
      await drafts(older).last().click();
      await sees(source(older), "an hour of work");

      older.once("dialog", (dialog) => dialog.accept());
      await button(older, "Delete the draft // a keystroke").click();
      await button(older, "Drafts (3)").waitFor();

      // What another tab deletes is still kept by the tab that shows it.
      await older.evaluate("localStorage.clear()");
      await button(older, "Undo my edits").click();
      await button(older, "Restore my edits").click();
      await sees(source(older), "an hour of work");
    }));

  it("opens the edits that 0.2.0 kept, and holds on to those that storage refuses", () =>
    open("04", async (page) => {
      await sees(source(page), "from 0.2.0");
      await write(page, "// refused");
      await sees(page.locator(".source-pane .notice"), "refuses to store");
      await choose(page, "01");
      await choose(page, "04");
      await sees(source(page), "refused");
      await button(page, "Drafts (2)").waitFor();
      assert.equal(await page.evaluate(`dispatchEvent(new Event("beforeunload", { cancelable: true }))`), false);
    }, {
      initScript: `if (location.host) localStorage.setItem("pgtopic:04-version-skipping.ts", "// from 0.2.0");
        Storage.prototype.setItem = () => { throw new DOMException("Full", "QuotaExceededError") };`,
    }));

  it("keeps the run on Back from the dashboard, and opens its addresses in a new tab", () =>
    open("04", async (page) => {
      const dashboard = page.locator(".dashboard-pane");
      await run(page);
      await page.getByRole("tab", { name: "Dashboard" }).click();
      await page.getByRole("link", { name: "prices", exact: true }).click();
      const address = await page.getByRole("link", { name: "Messages" }).evaluate((link) => link.href);
      assert.equal(address, `${site.url}#04/dashboard/topics/prices/messages`);
      await page.getByRole("link", { name: "Messages" }).click();
      await sees(dashboard.locator("summary"), "usd");

      await page.evaluate("history.back()");
      await sees(dashboard.locator("[aria-current]"), "Groups");
      await page.evaluate("history.go(-2)");
      await sees(narration(page), "A group that knows only v2");
      assert.equal(await status(page).innerText(), "6 checks passed");

      const other = await page.context().newPage();
      await other.goto(address);
      await sees(other.locator(".dashboard-pane summary"), "usd");
      await other.goto(`${site.url}#/topics/orders/messages`);
      await sees(other.locator(".dashboard-pane summary"), "scone");

      const packed = gzipSync(scenario(`check("Shared", 1, 1);`)).toString("base64url");
      await other.goto(`${site.url}#new&source=${packed}/dashboard/workers`);
      await sees(other.locator("header"), "only when you press Run");
      await sees(other.locator(".dashboard-pane [aria-current]"), "Workers");
      await sees(status(other), "Ready");
    }));

  it("leads a newcomer on, and keeps an error in view on a phone", () =>
    open("", async (page) => {
      const first = page.locator("optgroup").first();
      assert.equal(await first.getAttribute("label"), "Start here");
      assert.equal(await page.locator("nav option").count(), scenarios.size + 1);
      await page.getByRole("link", { name: "Next: Fan-out" }).click();
      await sees(page.locator("header"), "Start here, 2 of 5");

      await write(page, scenario("const = 1;"));
      await source(page).scrollIntoViewIfNeeded();
      await page.keyboard.press("ControlOrMeta+Enter");
      await sees(problem(page), "Line 3: SyntaxError");
      const { y, height } = (await problem(page).boundingBox())!;
      assert.ok(await page.evaluate("scrollY > 400"), "the editor is not far down");
      assert.ok(y >= 0 && y + height <= 844, `the error is at ${y}`);
    }, { viewport: { width: 390, height: 844 } }));

  it("reads a scenario's link in any spelling", () =>
    open("4", async (page) => {
      const heading = page.getByRole("heading", { level: 1 });
      await sees(heading, "04 Version skipping");
      for (const [hash, title] of [["99", "No such scenario"], ["04-version-skipping", "04 Version skipping"]]) {
        await page.goto(`${site.url}#${hash}`);
        await sees(heading, title);
      }
    }));

  it("asks only for files that it has, and names one that is missing", async () => {
    const missed: string[] = [];
    const served = new Map(files);
    served.has = (name) => served.get(name) !== undefined || (missed.push(name), false);
    const { url, close } = await serveSite(served);
    try {
      await open("01", (page) => sees(status(page), "Ready"), { url });
      assert.deepEqual(missed, []);

      served.delete([...files.keys()].find((name) => name.endsWith(".wasm"))!);
      await open("01", async (page) => {
        await sees(problem(page), /Could not load pglite-\w+\.wasm: HTTP 404/);
        await sees(await execute(page, "SELECT 1"), "There is no database");
        assert.equal(await page.getByRole("progressbar").count(), 0);
      }, { url, expectedErrors: [/404/] });
    } finally {
      close();
    }
  });
});
