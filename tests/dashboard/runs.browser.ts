import assert from "node:assert/strict";
import { describe } from "node:test";
import type { Page } from "playwright-core";
import * as v from "valibot";
import { createWorkflows, defineWorkflow } from "pgtopic/workflow";
import { range, until } from "../support/fixture.ts";
import { button, confirm, dialogOf, goTo, hasFocus, MARKUP, sees, tabTo, test } from "./site.ts";

const RUNS = "#/topics/workflows/runs";
const hashOf = (run: string) => `${RUNS}?${new URLSearchParams({ run })}`;
const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
const timeline = (page: Page) => page.getByRole("list", { name: "Timeline" });

async function shows(read: () => Promise<string[]>, expected: string[]) {
  await until(async () => String(await read()) === String(expected), 20_000).catch(() => {});
  assert.deepEqual(await read(), expected);
}
const lists = (page: Page, ids: string[]) => shows(() => page.locator("tbody th").allTextContents(), ids);
const draws = (page: Page, rows: string[]) =>
  shows(
    () =>
      timeline(page).locator("li .badges").evaluateAll((all) =>
        all.map((row) => [...row.querySelectorAll("button, .badge")].map((part) => part.textContent.trim()).join(": "))
      ),
    rows,
  );

/** An order waits for approval, and then for its invoice, which fails until the printer is mended. */
async function shop({ client }) {
  const printer = { works: false };
  const Invoice = defineWorkflow({ name: "invoice", version: 1 }, async (_, run) => {
    await run.step("print", ({ attempt }) => {
      if (!printer.works) throw new Error(`${MARKUP} jam ${attempt}`);
    }, { retry: { attempts: 2, backoff: 0 } });
    await run.sleep("dry", "1h");
  });
  const Order = defineWorkflow({ name: "order", version: 1, signals: { approved: v.unknown() } }, async (_, run) => {
    await run.step("reserve", () => "held");
    const approval = await run.waitFor("approved", { timeout: "3d" });
    return approval === "bill" ? await run.child("bill", Invoice, null) : approval;
  });
  const flows = createWorkflows(client, [Order, Invoice]);
  await flows.register();
  const stateOf = async (id: string, workflow = Order) => (await flows.waitFor(workflow, id, { timeout: 0 })).state;
  return {
    printer,
    flows,
    Order,
    Invoice,
    stateOf,
    async start(id: string, approval?: string) {
      await flows.start(Order, null, { id });
      if (approval) await flows.signal(Order, id, "approved", approval);
    },
    /** Runs a worker until the order has that state and nothing is due. */
    work: (id: string, state: string) =>
      until(async () => {
        const { handled } = await client.worker([flows.group()]).drain();
        return handled === 0 && await stateOf(id) === state;
      }, 30_000),
    stored: (id: string, name: string) => client.topics.read("workflows", { key: `order/${id}`, name }),
  };
}

describe("the dashboard's runs", () => {
  test("are listed by the state that the library gives, and cost other topics nothing", async (site) => {
    const { flows, Order, start, work, stateOf } = await shop(site);
    for (
      const [id, approval] of [["done", "yes"], ["failed", "bill"], ["running", "bill"], ["waiting"], ["cancelled"]]
    ) {
      await start(id, approval);
    }
    await work("failed", "failed");
    await work("running", "failed");
    await flows.retry(Order, "running");
    await flows.cancel(Order, "cancelled");
    // More than the first read of a run's end holds.
    await Promise.all(range(25).map(() => flows.signal(Order, "waiting", "approved", "late")));
    await site.client.producer("workflows", { name: "ended", version: 1 }).produce("no run's", { key: "order/x" });

    await site.open("#/topics/orders", async (page) => {
      await link(page, "Inspect").waitFor();
      assert.equal(await link(page, "Runs").count(), 0);
      assert.deepEqual(site.requests.filter((path) => /messages|history/.test(path)), []);

      await goTo(page, "#/topics/workflows");
      await link(page, "Runs").click();
      await until(async () => await page.locator("tbody th").count() === 7, 20_000);
      await page.getByLabel("Workflow").fill("order");
      await button(page, "Show").click();
      for (const title of ["Running", "Waiting", "Done", "Cancelled", "Failed"]) {
        const state = title.toLowerCase();
        assert.equal(await stateOf(state), state);
        await link(page, title).click();
        await lists(page, [state]);
      }
      await sees(page.locator("tbody"), `${MARKUP} jam 2`);
      await tabTo(page, link(page, "failed"));
      await page.keyboard.press("Enter");
      await timeline(page).waitFor();
      assert.ok(await hasFocus(page.locator("main")));

      await link(page, "Runs").click();
      await page.getByLabel("Workflow").fill("order");
      await page.getByLabel("Run id").fill("none");
      await button(page, "Show").click();
      await sees(page, 'There is no run "order/none"');
    });
  });

  test("are signalled, retried and cancelled, and show it on their timelines", async (site) => {
    const { printer, Invoice, start, work, stateOf, stored } = await shop(site);
    const id = `a/../b?c#d%`;
    await start(id);
    await work(id, "waiting");
    await site.open(hashOf(`order/${id}`), async (page) => {
      await draws(page, ["Started", "step reserve: done", "wait for approved: waiting"]);
      await sees(timeline(page), "times out in 3 d");
      assert.equal(await button(page, "Retry run").count(), 0);
      await button(page, "Signal").click();
      await dialogOf(page).getByLabel("Payload").fill("bill");
      await button(page, "Send signal").click();
      await sees(dialogOf(page), "The payload must be JSON");
      await dialogOf(page).getByLabel("Payload").fill('"bill"');
      await confirm(page, "cannot check", "Send signal");
      await sees(timeline(page), "not taken");
      assert.deepEqual((await stored(id, "signal")).map(({ payload }) => payload), [{
        signal: "approved",
        value: "bill",
      }]);

      await work(id, "failed");
      const approved = ["Started", "step reserve: done", "wait for approved: done", "signal approved"];
      await draws(page, [...approved, "child bill: failed", "Ended: failed"]);
      await link(page, `invoice/order/${id}/bill`).click();
      await button(page, "step print").click();
      await sees(timeline(page).locator("pre"), /jam 1\n.*jam 2/);
      assert.equal(await page.locator("img, b").count(), 0);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "wider than a phone");

      await link(page, `order/${id}`).click();
      await sees(timeline(page), "reserve");
      printer.works = true;
      await button(page, "Retry run").click();
      await confirm(page, "It runs bill again", "Retry run");
      await work(id, "waiting");
      await draws(page, [...approved, "child bill: failed", "Ended: failed", "Retried", "child bill: waiting"]);
      assert.equal(await stateOf(`order/${id}/bill`, Invoice), "waiting");

      await button(page, "Cancel run").click();
      await confirm(page, "with its 1 unfinished child", "Cancel run");
      await sees(timeline(page), /^unfinished$/);
      await work(id, "cancelled");
      assert.equal(await stateOf(`order/${id}/bill`, Invoice), "cancelled");
      assert.equal(await button(page, "Signal").count(), 0);
      await page.locator("main:focus-within").waitFor();
    }, { viewport: { width: 360, height: 720 } });
  });

  test("are changed only as they stand when the change is stored", async (site) => {
    const { flows, Order, start, work, stateOf, stored } = await shop(site);
    for (const id of ["raced", "erased", "busy"]) await start(id);
    await work("busy", "waiting");
    await site.open(hashOf("order/raced"), async (page) => {
      /** Lets something happen between the page's read of a run and its write. */
      function beforeWrite(happen: () => Promise<unknown>) {
        site.proxy.beforePost = async () => {
          site.proxy.beforePost = undefined;
          await happen();
        };
      }
      async function refused(verb: string, why: string) {
        await button(dialogOf(page), verb).click();
        await sees(dialogOf(page), why);
        await button(dialogOf(page), "Cancel").click();
      }

      await button(page, "Cancel run").click();
      beforeWrite(() => flows.signal(Order, "raced", "approved", "yes").then(() => work("raced", "done")));
      await refused("Cancel run", 'state is now "done"');
      assert.deepEqual([await stateOf("raced"), await stored("raced", "cancel")], ["done", []]);

      await goTo(page, hashOf("order/erased"));
      await button(page, "Cancel run").click();
      beforeWrite(() => site.client.topics.erase("workflows", { key: "order/erased" }).then(() => start("erased")));
      await refused("Cancel run", "has been removed");
      assert.equal(await stateOf("erased"), "running");

      await goTo(page, hashOf("order/busy"));
      await sees(page, "order/busy");
      await button(page, "Signal").click();
      await dialogOf(page).getByLabel("Payload").fill("12345678901234567890");
      site.proxy.losesReply = true;
      await button(page, "Send signal").click();
      await sees(dialogOf(page), "status 502");
      site.proxy.losesReply = false;
      await confirm(page, "status 502", "Send signal");
      assert.deepEqual(
        await site.rows(`SELECT payload::jsonb->'value' = '12345678901234567890' AS exact FROM $.message_log_2
          WHERE key = 'order/busy' AND name = 'signal'`),
        [{ exact: true }],
      );
      await button(page, "Cancel run").click();
      beforeWrite(() => flows.signal(Order, "busy", "approved", "again"));
      await confirm(page, "ends for good", "Cancel run");
      assert.equal(await stateOf("busy"), "cancelled");
    }, { expectedErrors: [/status of (409|502)/] });
  });

  test("are found in a long log, in bounded reads, and a reader gets no buttons", async (site) => {
    const { start, work } = await shop(site);
    await start("old");
    await work("old", "waiting");
    const log = (name: string) => site.client.producer("workflows", { name, version: 1 });
    const runs = (payload: object) => range(30).map((n) => ({ key: `order/${n}`, payload }));
    await log("started").produceBatch(runs({ workflow: "order", version: 1 }));
    await log("waiting").produceBatch(runs({ at: 0 }));
    for (const from of [0, 10_000, 20_000]) {
      await log("step").produceBatch(
        range(10_000, from).map((n) => ({ key: `order/${n % 30}`, payload: { step: `s${n}`, kind: "step" } })),
      );
    }
    await log("ended").produceBatch(runs({ state: "done" }));

    await site.open(`${RUNS}?state=waiting`, async (page) => {
      await sees(page, "No waiting runs back to");
      assert.ok(site.requests.filter((path) => path.endsWith("/messages")).length <= 7);
      await button(page, "Search further back").click();
      await lists(page, ["old"]);
      await sees(page.locator("tbody"), "signal approved, times out in 3 d");
      assert.ok(site.requests.filter((path) => path.endsWith("/messages")).length <= 12);
      await link(page, "old").click();
      await timeline(page).waitFor();
      assert.equal(await page.getByRole("button", { name: /Signal|Cancel|Retry/ }).count(), 0);

      await goTo(page, `${RUNS}?state=done`);
      await lists(page, range(25, 5).reverse().map(String));
      await button(page, "Older").click();
      await lists(page, ["4", "3", "2", "1", "0"]);
      await link(page, "0").click();
      await sees(page, "1 – 100 of 1,002");
      await button(page, "Later").click();
      await sees(timeline(page), "s3000");
      assert.equal(await timeline(page).locator("li").count(), 100);
    }, { token: "billing" });
  });
});
