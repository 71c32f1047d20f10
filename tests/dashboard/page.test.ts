import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, it } from "node:test";
import { dashboardResponse } from "../../src/dashboard/page.ts";
import { fromField, parseTime, toField } from "../../src/dashboard/ui/input.ts";
import { fromHash, toHash, topicRoute } from "../../src/dashboard/ui/route.ts";
import { lagTrend, ratePerSecond, type Sample, withSample } from "../../src/dashboard/ui/trend.ts";

const PAGE = "http://localhost/some/prefix/dashboard";
const get = (url: string) => dashboardResponse(new Request(new URL(url, PAGE)));

describe("the dashboard's page", () => {
  it("allows only its own script, which it asks for at its own path", async () => {
    const page = get(PAGE);
    const [, source, integrity] = /<script type="module" src="(\?.*?)" integrity="(.*?)">/.exec(await page.text())!;
    const script = await get(source!).text();

    assert.equal(integrity, `sha256-${createHash("sha256").update(script).digest("base64")}`);
    const policy = page.headers.get("content-security-policy")!.split("; ");
    assert.ok(policy.includes("default-src 'none'") && policy.includes(`script-src '${integrity}'`), policy.join());
    assert.match(get(source!).headers.get("cache-control")!, /immutable/);
  });

  it("does not let its script be cached under another release's address", () => {
    assert.equal(get("?script=another").headers.get("cache-control"), "no-store");
  });
});

describe("the dashboard's links", () => {
  it("carry any name", () => {
    const route = topicRoute("a/b#c?d %2F é", "dead", { error: " a+b&c?#=" }, "<g>/100%");
    assert.deepEqual(fromHash(new URL(toHash(route), PAGE).hash), route);
  });

  it("lead to the list of topics when they are broken", () => {
    for (const hash of ["", "#", "#/nothing", "#/topics/", "#/topics/%E0%A4"]) {
      assert.equal(fromHash(hash).view, "topics");
    }
  });
});

describe("the dashboard's samples", () => {
  it("reach back over hours at a bounded size, and still give the latest rate", () => {
    let series: Sample[] = [];
    for (let second = 0; second <= 7200; second += 2) {
      series = withSample(series, { at: second * 1000, value: second < 7000 ? 0 : 5 * (second - 7000) });
    }
    assert.equal(series.length, 240);
    assert.equal(series[0]!.at, 0);
    assert.ok(series.every(({ at }, index) => index === 0 || at - series[index - 1]!.at < 120_000), "has a hole");
    assert.equal(ratePerSecond(series), 5);
  });

  it("show a lag that falls after a seek back as catching up", () => {
    const trend = (...lags: number[]) => lagTrend(lags.map((value, index) => ({ at: 2000 * index, value })));
    assert.equal(trend(0, 3, 0, 5000), undefined);
    assert.equal(trend(0, 3, 0, 5000, 4800, 4600), -100);
    assert.equal(trend(0, 200, 400, 380, 800), 100);
  });

  it("give no rate from one moment", () => {
    assert.equal(ratePerSecond([]), undefined);
    assert.equal(ratePerSecond(withSample([{ at: 5, value: 1 }], { at: 5, value: 9 })), undefined);
  });
});

describe("the dashboard's fields", () => {
  it("drop pasted space, and can still hold any key", () => {
    assert.equal(fromField(" k7\t"), "k7");
    for (const key of ["k7 ", '"quoted"', '"a" or "b"', "two\nlines"]) assert.equal(fromField(toField(key)), key);
  });

  it("read a time as it is shown", () => {
    for (const time of ["2030-01-31 14:30:00 UTC+5:30", "2030-01-31 01:00 UTC-8", "2030-01-31T09:00:00.000Z"]) {
      assert.equal(parseTime(time), "2030-01-31T09:00:00.000Z");
    }
    for (const text of ["", "yesterday", "2030-13-01"]) assert.equal(parseTime(text), undefined);
  });

  it("refuse a time that does not exist", () => {
    const days = ["2026-02-29", "2026-02-30", "2026-04-31", "2100-02-29", "2026-01-00"];
    const wrong = days.flatMap((day) => [day, `${day} 10:00`, `${day}T10:00:00Z`, `${day} 00:10 UTC+5:30`]);
    for (const clock of ["24:00", "23:60", "10:00:60", "10:00+25"]) wrong.push(`2026-01-01 ${clock}`);
    assert.deepEqual(wrong.filter(parseTime), []);
    assert.equal(parseTime("2028-02-29 23:30 UTC-1"), "2028-03-01T00:30:00.000Z");
    assert.equal(parseTime("2028-02-29"), new Date(2028, 1, 29).toJSON());
  });
});
