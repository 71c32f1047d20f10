import assert from "node:assert/strict";
import { range, sleep, V1, V2 } from "../support/fixture.ts";
import { button, confirm, dialogOf, drain, focused, produce, sees, test } from "./site.ts";

export function groups() {
  test("draws a group on the log, and pauses, seeks and deletes it after saying what that does", async (site) => {
    await produce(site, 4);
    await drain(site);
    await produce(site, 6);
    await site.client.consumer("orders", V1, { group: "billing", lease: "10m" }).pull({ max: 2 });
    const group = async () => (await site.client.groups.list("orders"))[0];
    await site.open("#/topics/orders", async (page) => {
      await sees(page, "Committed");
      assert.deepEqual(await page.locator(".legend dd").allTextContents(), ["ids 1 – 4", "ids 5 – 6", "ids 7 – 10"]);

      const { x, y } = (await button(page, "Pause").boundingBox())!;
      await page.mouse.click(x + 20, y + 10);
      await sees(page, "It is paused");
      await page.mouse.click(x + 20, y + 10);
      await sleep(200);
      assert.equal((await group())!.paused, true);
      await button(page, "Resume").click();
      await sees(page, "Resumed billing.");
      assert.equal((await group())!.paused, false);

      await button(page, "Seek").click();
      await page.getByRole("spinbutton", { name: "Id" }).fill("3");
      await confirm(page, "2 messages will be replayed, and 0 abandoned.", "Seek");
      await sees(page, "ids 3 – 10");
      assert.equal((await group())!.claimed, 2);

      // UTC is typed for local time. What arrives after the count is not abandoned.
      await button(page, "Seek").click();
      await page.getByLabel("Go to").selectOption("time");
      await page.getByLabel("America/New_York").fill(new Date().toISOString().slice(0, 16));
      await sees(dialogOf(page), /UTC-[45] is [45] h in the future/);
      await produce(site, 1);
      await confirm(page, "0 messages will be replayed, and 8 abandoned.", "Seek");
      assert.equal((await group())!.claimed, 10);

      await button(page, "Delete").click();
      await sees(dialogOf(page), "1 unhandled message and 0 dead letters");
      await page.getByLabel("to confirm").fill("billing");
      await page.keyboard.press("Enter");
      await sees(page, "No groups yet");
      assert.equal(await group(), undefined);
    }, { timezoneId: "America/New_York" });
    assert.ok(!site.requests.some((path) => path.endsWith("/health")), "counted the log unasked");
  });

  test("says why each group waits, edits limits, and replays what was skipped", async ({ client, open }) => {
    await client.producer("orders", V1).produceBatch(
      range(6).map((n) => ({ payload: n, key: `k${n}`, tenant: "acme" })),
    );
    await client.consumer("orders", V1, { group: "mail", limits: { rate: { max: 2, per: "1h" } } }).drain(() => {}, {
      max: 2,
    });
    await client.consumer("orders", V1, { group: "sync", lease: "10m", limits: { tenant: { inFlight: 1 } } }).pull();
    const ledger = client.consumer("orders", V1, { group: "ledger", onDead: "hold" });
    await ledger.settle((await ledger.pull({ max: 1 })).lease!, { failed: [{ id: 1, error: "No", permanent: true }] });
    await client.consumer("orders", V2, { group: "late" }).pull();
    const late = client.consumer("orders", [V1, V2], { group: "late" });
    await late.pull();
    void client.consumer("orders", V1, { group: "bank", breaker: { failures: 2, probeEvery: "1h" } })
      .consume(() => Promise.reject(new Error("Down")));

    await open("#/topics/orders", async (page) => {
      const card = (name: string) => page.getByRole("region", { name, exact: true });
      await sees(card("mail"), "It waits for its limit of 2 per 1h.");
      await sees(card("sync"), "1 tenant waits for the limit of 1 in flight each.");
      await sees(card("sync").getByRole("listitem").filter({ hasText: "acme" }), "5 waiting");
      await sees(card("bank"), "breaker is open");
      await sees(card("ledger"), "Dead letters hold 1 key");
      await sees(card("ledger"), "No consumer is running.");

      await button(card("mail"), "Limits").click();
      await page.getByRole("group", { name: "The group" }).getByLabel("Per").fill("1m");
      await page.getByRole("group", { name: "Each tenant" }).getByLabel("In flight").fill("3");
      await confirm(page, "Limits of mail", "Set limits");
      const { limits } = (await client.groups.list("orders")).find(({ name }) => name === "mail")!;
      assert.deepEqual(limits, { rate: { max: 2, per: 60_000 }, tenant: { inFlight: 3 } });
      await sees(card("mail"), "the code declares 2 per");

      await sees(card("late"), "skipped messages of version 1 before it listed");
      const skipped = card("late").locator(".facts > div").filter({ hasText: "Skipped" });
      await sees(skipped, /^6/);
      await sees(card("late"), "Replay skipped delivers those");
      await button(card("late"), "Replay skipped").focus();
      await page.keyboard.press("Enter");
      await confirm(page, "6 skipped messages will be delivered.", "Replay");
      assert.equal((await late.pull()).messages.length, 6);
      await sees(skipped, /^0/);
      await focused(card("late"));

      await page.getByRole("link", { name: "Topics" }).click();
      await sees(page.getByRole("list", { name: "Needs attention" }), "whose breaker is open");
      await page.getByRole("button", { name: /^Show \d+ more/ }).click();
      assert.doesNotMatch(await page.locator("main").innerText(), /\b(groups|retries|deadLetters|topics|upkeep)\.\w/);
    });
  });

  test("produces with a priority and an expiry, and shows what expired and whose limits are in force", async (site) => {
    await drain(site);
    await site.client.groups.limit("orders", "billing", { inFlight: 5 });
    await site.open("", async (page) => {
      await sees(page, "limits overridden in 1 group");
      await page.getByRole("link", { name: "orders", exact: true }).click();
      await sees(page, /Limits: 5 in flight\s+the code declares none/);

      await button(page, "Produce").click();
      await page.getByLabel("Payload").fill("1");
      await page.getByLabel("Priority").selectOption("high");
      await page.getByLabel("Expires in").fill("1h");
      await confirm(page, "Produce to orders", "Produce");
      const [{ priority, createdAt, expiresAt }] = await site.client.topics.read("orders");
      assert.deepEqual([priority, Math.round((+expiresAt! - +createdAt) / 60_000)], ["high", 60]);
      await site.advance(7_200_000);
      assert.deepEqual(await drain(site), []);
      await sees(page.locator(".facts > div").filter({ hasText: "Expired" }), /^1/);
    });
  });

  test("names the page's own controls in the server's refusals", async (site) => {
    await drain(site);
    await site.open("#/topics/orders", async (page) => {
      await button(page, "Limits").click();
      await site.client.groups.delete("orders", "billing");
      await button(page, "Set limits").click();
      await sees(dialogOf(page), "It may have been deleted. Groups lists the others.");
      await button(page, "Cancel").click();
      await sees(page, "No groups yet");
      await focused(page.locator("main"));

      await site.run(`CREATE OR REPLACE FUNCTION $.now() RETURNS timestamptz LANGUAGE plpgsql
        AS 'BEGIN RAISE connection_failure; END'`);
      await sees(page.getByRole("alert"), "The database is unavailable");
      assert.doesNotMatch(await page.getByRole("alert").innerText(), /Idempotency|write|taken effect/);
    }, { expectedErrors: [/status of (404|503)/] });
  });

  test("warns of a seek beyond either end of the log, and counts nothing as skipped after a seek back", async (site) => {
    await produce(site, 10);
    await site.client.consumer("orders", V2, { group: "billing" }).pull();
    const both = site.client.consumer("orders", [V1, V2], { group: "billing" });
    await both.pull();
    await site.open("#/topics/orders", async (page) => {
      const skipped = page.locator(".facts > div").filter({ hasText: "Skipped" });
      const warning = dialogOf(page).locator("[data-tone=warn]");
      await sees(skipped, /^10/);
      await button(page, "Seek").click();
      await page.getByRole("spinbutton", { name: "Id" }).fill("99");
      await sees(warning, "after the last message");
      for (const key of ["Backspace", "Backspace", "1"]) await page.keyboard.press(key);
      await sees(dialogOf(page), "10 messages will be replayed");
      assert.equal(await warning.count(), 0);
      await page.getByLabel("Go to").selectOption("time");
      await page.locator("[name=time]").fill(new Date(Date.now() - 365 * 86_400_000).toISOString().slice(0, 16));
      await sees(warning, "before the first message in the log: id 1");
      await confirm(page, "10 messages will be replayed", "Seek");
      await sees(skipped, /^0/);
    });
    assert.equal((await both.pull()).messages.length, 10);
  });
}
