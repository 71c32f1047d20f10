/** What the dashboard's browser tests share: one browser, and a router for each test. */
import assert from "node:assert/strict";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { after, before, it } from "node:test";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import type { Browser, Locator, Page } from "playwright-core";
import { PermanentError } from "pgtopic";
import { createRouter } from "pgtopic/hono";
import { backends } from "../support/databases.ts";
import { type Fixture, openFixture, range, until, V1 } from "../support/fixture.ts";
import { launchBrowser, type PageOptions, withPage } from "../support/browser.ts";

export const MARKUP = '<img src="/x" onerror="alert(1)"><b>bold</b>';
const TOKENS = [
  { token: "operator+1", scopes: ["read", "produce", "consume", "admin"] },
  { token: "viewer", scopes: ["read"], topics: ["orders"] },
  { token: "billing", scopes: ["read"], groups: ["billing"] },
  { token: "billing-admin", scopes: ["read", "produce", "admin"], groups: ["billing"] },
  { token: "acme", scopes: ["read"], tenants: ["acme"] },
  { token: "writer", scopes: ["produce"] },
] as const;

interface Site extends Fixture {
  /** The paths that the router was asked for. */
  requests: string[];
  /** Set it to have the router's replies replaced, as by a proxy in front of it. */
  proxy: { status?: number; policy?: string; beforePost?: () => Promise<void>; losesReply?: boolean };
  open(hash: string, body: (page: Page) => Promise<void>, options?: PageOptions & { token?: string }): Promise<void>;
}

let browser: Browser;
before(async () => browser = await launchBrowser());
after(() => browser.close());

/** A router under a prefix on loopback, over a schema of its own with the topic "orders". It is on TEST_DATABASE_URL, or PGlite. */
export function test(name: string, body: (site: Site) => Promise<void>, auth: object | false = { tokens: TOKENS }) {
  it(name, async () => {
    const fixture = await openFixture(await backends.at(-1)!.open());
    await fixture.client.topics.register("orders");
    const [app, requests, proxy]: [Hono, string[], Site["proxy"]] = [new Hono(), [], {}];
    app.use(async (c, next) => {
      requests.push(c.req.path.replace("/ops/queue", ""));
      if (proxy.status) return new Response("<h1>No</h1>", { status: proxy.status });
      const isPost = c.req.method === "POST";
      if (isPost) await proxy.beforePost?.();
      await next();
      if (isPost && proxy.losesReply) c.res = new Response("<h1>No</h1>", { status: 502 });
      if (proxy.policy) c.header("Content-Security-Policy", proxy.policy);
    });
    app.route("/ops/queue", createRouter({ client: fixture.client, auth: auth as false }));
    const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 });
    await once(server, "listening");
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/ops/queue/dashboard`;
    const open: Site["open"] = (hash, use, { token = "operator+1", ...options } = {}) =>
      withPage(browser, token ? `${url}#token=${token}` : url, async (page) => {
        if (hash) await page.evaluate((to) => location.hash = to, hash);
        await use(page);
      }, options);
    try {
      await body({ ...fixture, requests, proxy, open });
    } finally {
      (server as import("node:http").Server).closeAllConnections();
      server.close();
      await fixture.close();
    }
  });
}

export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });
export const sees = (within: Page | Locator, text: string | RegExp) => within.getByText(text).first().waitFor();
const shownIds = async (page: Page) => (await page.locator("summary .id").allTextContents()).map(Number);

export async function showsIds(page: Page, expected: number[]) {
  await until(async () => String(await shownIds(page)) === String(expected), 20_000).catch(() => {});
  assert.deepEqual(await shownIds(page), expected);
}

export async function produce({ client }: Site, count: number, topic = "orders") {
  await client.producer(topic, V1).produceBatch(range(count, 1).map((n) => ({ payload: n, key: `k${n % 10}` })));
}

/** Has the group handle what is due. Messages for which `errorOf` gives a text go dead with it. */
export async function drain({ client }: Site, errorOf: (id: number) => string | false = () => false, topic = "orders") {
  const handled: number[] = [];
  await client.consumer(topic, V1, { group: "billing", ordering: "none" }).drain(({ id }) => {
    const error = errorOf(id);
    if (error) throw new PermanentError(error);
    handled.push(id);
  });
  return handled.sort((a, b) => a - b);
}

export async function deadIds({ client }: Site) {
  return (await client.deadLetters.list("orders", "billing", { limit: 1000 })).map(({ id }) => id);
}

export function hasFocus(target: Locator) {
  return target.evaluate((element) => element.matches(":focus"));
}

export const focused = (target: Locator) => until(() => hasFocus(target), 20_000);

export async function tabTo(page: Page, target: Locator) {
  await target.waitFor();
  for (let presses = 0; !await hasFocus(target); presses++) {
    assert.ok(presses < 40, `Tab never reaches ${target}`);
    await page.keyboard.press("Tab");
  }
}

export const dialogOf = (page: Page) => page.getByRole("dialog");
export const goTo = (page: Page, hash: string) => page.evaluate((to) => location.hash = to, hash);

/** Waits for the dialog to say this, and goes ahead. */
export async function confirm(page: Page, says: string | RegExp, verb: string) {
  await sees(dialogOf(page), says);
  await button(dialogOf(page), verb).click();
  await dialogOf(page).waitFor({ state: "detached" });
}
