import assert from "node:assert/strict";
import { describe } from "node:test";
import { defineMessage } from "pgtopic";
import { range, V1, V2 } from "../support/fixture.ts";
import { failures } from "./failures.ts";
import { groups } from "./groups.ts";
import { losses } from "./losses.ts";
import { button, confirm, dialogOf, drain, goTo, MARKUP, produce, sees, showsIds, test } from "./site.ts";

describe("the dashboard's failures", failures);
describe("the dashboard's groups", groups);
describe("the dashboard's counts of what is lost", losses);

describe("the dashboard", () => {
  test("holds no data until it is given a token, or after signing out", async (site) => {
    await site.open("", async (page) => {
      const signIn = (token: string) => page.getByLabel("Token").fill(token).then(() => page.keyboard.press("Enter"));
      await signIn("wrong");
      await sees(page, "refused the token");
      await signIn("writer");
      await sees(page, "needs the read scope");
      await signIn("acme");
      await sees(page, "without a list of tenants");
      assert.deepEqual([...new Set(site.requests)].sort(), ["/access", "/dashboard"]);

      await signIn("operator+1");
      await sees(page, "orders");
      await page.reload();
      await sees(page, "orders");

      await button(page, "Sign out").click();
      await page.getByLabel("Token").waitFor();
      assert.equal(await page.getByText("orders").count(), 0);
      assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    }, { token: "", expectedErrors: [/status of 401/] });
  });

  test("shows markup in names, keys, headers, payloads and errors as text", async (site) => {
    const topic = `${MARKUP} a/b?c#d%`;
    await site.client.topics.register(topic);
    await site.client.producer(topic, V1).produce(`${MARKUP}!`, { key: MARKUP, headers: { [MARKUP]: MARKUP } });
    await drain(site, () => MARKUP, topic);
    await site.open("", async (page) => {
      await page.getByRole("link", { name: `Dead letters of ${topic}` }).click();
      await page.locator("summary").click();
      await page.locator("pre").first().waitFor();
      await sees(page.locator(".attempts"), MARKUP);
      await sees(page.locator(".kinds"), MARKUP);
      const [error, stack, payload, headers] = await page.locator("pre").allTextContents();
      assert.ok(error!.includes(MARKUP) && stack!.includes(MARKUP));
      assert.equal(JSON.parse(payload!), `${MARKUP}!`);
      assert.deepEqual(JSON.parse(headers!), { [MARKUP]: MARKUP });
      assert.equal(await page.locator("h1").textContent(), topic);
      assert.equal(await page.locator("summary .key").textContent(), MARKUP);
      assert.equal(await page.locator("img, b").count(), 0);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "wider than a phone");
    }, { viewport: { width: 360, height: 720 } });
  });

  test("shows names beside versions, cancels a pending message, and produces the name that groups list", async (site) => {
    const Named = defineMessage({ name: MARKUP, version: 2 });
    await site.client.consumer("orders", Named, { group: "billing" }).pull();
    for (const n of [1, 2]) {
      await site.client.producer("orders", Named).produce(n, { key: "k", delay: "1h", replace: true });
    }
    await site.open("#/topics/orders/messages", async (page) => {
      await showsIds(page, [2, 1]);
      assert.deepEqual(await page.locator("summary code .badge").allTextContents(), ["pending", "cancelled"]);
      await page.locator("summary").first().click();
      await button(page, "Cancel message").click();
      await confirm(page, "Cancel message 2?", "Cancel message");
      await sees(page, "cancelled before it was due");
      assert.deepEqual((await site.client.topics.read("orders")).map(({ cancelled }) => cancelled), [true, true]);

      await button(page, "Produce").click();
      await dialogOf(page).getByLabel("Tenant").fill("acme");
      await dialogOf(page).getByLabel("Payload").fill("3");
      await button(page.getByRole("dialog"), "Produce").click();
      await sees(page, "Produced message 3");
      assert.equal((await site.client.topics.read("orders", { name: MARKUP, version: 2 })).length, 3);
      await page.getByLabel("Name", { exact: true }).fill(MARKUP);
      await page.getByLabel("Tenant").fill("acme");
      await button(page, "Show").click();
      await showsIds(page, [3]);
      for (const tab of ["messages", "groups", "versions"]) {
        await goTo(page, `#/topics/orders/${tab}`);
        await sees(page, { messages: "Newest first", groups: "Committed", versions: "Counted at" }[tab]!);
        assert.equal(await page.locator(".version").first().textContent(), `${MARKUP} v2`);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "wider than a phone");
      }
    }, { viewport: { width: 360, height: 720 } });
  });

  test("pages, filters, produces and follows the log", async (site) => {
    await produce(site, 60);
    await site.open("#/topics/orders/messages", async (page) => {
      await showsIds(page, range(50, 11).reverse());
      await button(page, "Older").click();
      await showsIds(page, range(10, 1).reverse());
      await page.getByLabel("From").fill("yesterday");
      await page.keyboard.press("Enter");
      await sees(page.getByRole("alert"), "must be an id, or a time");
      await page.getByLabel("From").fill("40");
      await page.getByLabel("Key").fill("k3 ");
      await button(page, "Show").click();
      await showsIds(page, [43, 53]);
      await page.reload();
      await showsIds(page, [43, 53]);

      await page.getByLabel("Key").fill("k7");
      await button(page, "Live").click();
      await showsIds(page, [57, 47, 37, 27, 17, 7]);
      await produce(site, 10);
      await showsIds(page, [67, 57, 47, 37, 27, 17, 7]);

      await button(page, "Produce").click();
      const dialog = page.getByRole("dialog");
      await dialog.getByLabel("Key", { exact: true }).fill("k7");
      await dialog.getByLabel("Payload").fill("{ oops");
      await button(dialog, "Produce").click();
      await sees(dialog, "must be JSON");
      await dialog.getByLabel("Payload").fill('{ "cents": 1500000000000000123 }');

      // The message is stored but the reply is lost, and the operator tries again.
      await page.evaluate(`{
        const send = fetch;
        window.fetch = async (url, init) => {
          const response = await send(url, init);
          if (init.method !== "POST") return response;
          window.fetch = send;
          throw new TypeError("Failed to fetch");
        };
      }`);
      await button(dialog, "Produce").click();
      await sees(dialog, "may still have taken effect");
      await button(dialog, "Produce").click();
      await sees(page, "Produced message 71 to orders.");
      await showsIds(page, [71, 67, 57, 47, 37, 27, 17, 7]);
      await sees(page, '{"cents":1500000000000000123}');
    });
    const stored = await site.client.topics.read("orders", { from: { id: 71 } });
    assert.deepEqual(stored.map(({ payload }) => payload), [{ cents: "1500000000000000123" }]);
  });

  test("shows versions, warnings, settings, schedules and workers", async (site) => {
    const { client } = site;
    await produce(site, 2);
    await client.producer("orders", V2).produce("new");
    await drain(site, (id) => id === 1 && "No");
    await site.advance(7_200_000);
    await client.schedules.register("nightly", { cron: "0 3 * * *", topic: "orders", type: V1, payload: "tick" });
    await site.open("#/topics/orders/versions", async (page) => {
      await sees(page.getByRole("row").filter({ hasText: "v1" }), "1 dead message, which dropping it would strand");

      await page.getByRole("link", { name: "Settings" }).click();
      await button(page, "Change").click();
      const retention = page.getByRole("textbox", { name: "retention" });
      await retention.fill("30");
      await sees(dialogOf(page).getByRole("alert"), "with its unit");
      await retention.fill("1h");
      await confirm(page, "Up to 3 messages", "Change");
      await sees(page.getByRole("table", { name: "History" }), "for ever → 1h");
      await sees(page.getByRole("region", { name: "Settings" }), "the code declares for ever");
      await button(page, "Change").click();
      await retention.fill("for ever");
      await confirm(page, "No message will be removed", "Change");
      assert.equal((await client.topics.get("orders"))!.retention, null);

      await page.getByRole("link", { name: "Schedules" }).click();
      await button(page, "Pause").click();
      await sees(page.getByRole("table"), "paused");
      assert.equal((await client.schedules.list())[0].paused, true);
      await button(page, "Run now").click();
      await button(page, "Run").click();
      await sees(page, "Produced message 4 to orders.");
      await button(page, "Delete").click();
      await confirm(page, "Delete nightly?", "Delete schedule");
      assert.deepEqual([await client.schedules.list(), (await client.topics.read("orders")).length], [[], 4]);

      void site.newClient({ identity: "billing-7" }).consumer("orders", V1, { group: "billing" }).consume(() => {});
      await page.getByRole("link", { name: "Workers" }).click();
      await sees(page.getByRole("table", { name: "Consumers" }), "billing-7");
      await button(page, "Run upkeep now").click();
      await sees(page, "Upkeep ran");
      assert.equal(site.requests.filter((path) => path.endsWith("/health")).length, 1);
    });
  });

  test("tells the story of a key's messages, in a link that can be sent on", async (site) => {
    await produce(site, 21);
    await drain(site, (id) => id === 11 && "No card");
    await site.client.consumer("orders", V2, { group: "audit" }).pull();
    await site.open("#/topics/orders/inspect", async (page) => {
      await page.getByLabel("Key").fill(" k1");
      await page.keyboard.press("Enter");
      await showsIds(page, [21, 11, 1]);
      await page.locator("summary").filter({ hasText: "billing: dead" }).click();
      await page.reload();
      await sees(page.locator(".story"), "did not list its type");
      await sees(page.getByRole("list", { name: "Attempts of billing" }), /UTC\+5:30 attempt 1, dead No card/);
      await page.getByRole("link", { name: "Error and stack" }).click();
      await sees(page.locator("pre"), "site.ts");

      // A link outlives its message's place in the list.
      await site.client.deadLetters.discard("orders", "billing", { all: true });
      await page.reload();
      await sees(page.locator(".story"), "It died, and has since been discarded");

      await page.getByRole("link", { name: "Inspect" }).click();
      await page.getByLabel("Id", { exact: true }).fill("2");
      await page.keyboard.press("Enter");
      await sees(page.locator(".story"), "It was handled, which leaves no record.");
    }, { timezoneId: "Asia/Kolkata" });
  });

  test("creates, renames and destroys a topic", async ({ client, open }) => {
    await client.topics.alter("orders", { retention: "7d" });
    const listed = async () => (await client.topics.list()).map(({ name, retention }) => `${name} ${retention}`);
    await open("", async (page) => {
      await button(page, "New topic").click();
      await page.getByLabel("Name").fill("orders");
      await page.keyboard.press("Enter");
      await sees(dialogOf(page), "already");
      await page.getByLabel("Name").fill("a/b");
      await page.getByLabel("Keys").selectOption("indexKeys");
      await page.getByLabel("Retention").fill("1s");
      await page.keyboard.press("Enter");
      await sees(page, "No groups yet");
      assert.deepEqual(await listed(), ["a/b 1000", "orders 604800000"]);
      assert.equal((await client.topics.get("a/b"))!.indexKeys, true);

      await page.getByRole("link", { name: "Settings" }).click();
      await button(page, "Rename").click();
      await page.getByLabel("New name").fill("mail");
      await page.keyboard.press("Enter");
      await sees(page.locator("h1"), "mail");
      await client.producer("mail", V1).produceBatch([{ payload: 1, key: "a" }, { payload: 2, key: "b" }]);

      await button(page, "Destroy").click();
      await sees(dialogOf(page), "2 messages will be deleted");
      await page.getByLabel("to confirm").fill("orders");
      await page.keyboard.press("Enter");
      await sees(page, "Type mail to go ahead.");
      assert.equal((await listed()).length, 2);
      await page.getByLabel("to confirm").fill("mail");
      await page.keyboard.press("Enter");
      await sees(page, "Destroyed mail.");
      assert.deepEqual(await listed(), ["orders 604800000"]);
      // A poll may ask for the topic by its old name.
    }, { expectedErrors: [/status of 404/] });
  });

  test("says that a log is empty once retention has taken all of it", async (site) => {
    await site.client.topics.alter("orders", { retention: "1h" });
    await produce(site, 37);
    await site.open("", async (page) => {
      const row = page.getByRole("row").filter({ hasText: "orders" });
      await sees(row, /^37/);
      await site.advance(7_200_000);
      await site.client.upkeep.runOnce();
      await sees(row, "empty");
    });
  });

  test("offers a reader no action, and no topic or group but its own", async (site) => {
    await site.client.topics.register("salaries");
    await produce(site, 1);
    await drain(site, () => "No");
    await site.open("", async (page) => {
      const buttons = () => page.getByRole("button").allTextContents();
      await page.getByRole("link", { name: "orders", exact: true }).waitFor();
      assert.equal(await page.getByText("salaries").count(), 0);
      await page.getByRole("link", { name: "orders", exact: true }).click();
      await sees(page, "Committed");
      assert.deepEqual(await buttons(), ["Sign out"]);
      await page.getByRole("link", { name: /^Dead letters/ }).click();
      await showsIds(page, [1]);
      await sees(page, "By error");
      assert.deepEqual(await buttons(), ["Sign out", "Filter", "1No"]);
    }, { token: "viewer" });

    await site.client.consumer("orders", V1, { group: "secret" }).pull();
    await site.open("#/topics/orders/inspect?id=1&open=1", async (page) => {
      await sees(page.locator(".story"), "billing");
      assert.equal(await page.getByText("secret").count(), 0);
    }, { token: "billing" });
  });

  test("keeps its figures through an outage, under the application's own policy and with no auth", async (site) => {
    site.proxy.policy = "default-src 'self'";
    await site.open("", async (page) => {
      await sees(page, "orders");
      site.proxy.status = 502;
      await sees(page.getByRole("alert"), "status 502");
      assert.equal(await page.getByRole("link", { name: "orders" }).count(), 1);
      site.proxy.status = undefined;
      await page.getByRole("alert").waitFor({ state: "detached" });

      await goTo(page, "#/topics/orders/messages?live=true");
      await sees(page, "Following the log");
      site.proxy.status = 502;
      await sees(page, "Not following the log");
      await page.getByRole("link", { name: "Versions" }).click();
      await page.getByRole("alert").nth(1).waitFor();
      site.proxy.status = undefined;
      await sees(page, "Counted at");
    }, { token: "", expectedErrors: [/status of 502/] });
  }, false);
});
