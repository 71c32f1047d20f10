import assert from "node:assert/strict";
import { describe, it } from "node:test";
import fc from "fast-check";
import * as v from "valibot";
import { PgTopicError, RetryLater } from "pgtopic";
import { formatDuration, parseDuration } from "../../src/util/duration.ts";
import { position } from "../../src/cli/values.ts";
import { queryPosition } from "../../src/http/fields.ts";
import { checkTiming, newestTick, nextTick } from "../../src/schedules/cron.ts";
import { damaged, runs } from "../support/fuzz.ts";

describe("durations", () => {
  const UNITS = { ms: 1n, s: 1000n, m: 60_000n, h: 3_600_000n, d: 86_400_000n };
  const MAX_MS = 36_500 * 86_400_000;
  const parts = fc.record({
    whole: fc.oneof(fc.bigInt(0n, 40_000n), fc.bigInt(0n, 4n * 10n ** 12n)),
    fraction: fc.stringMatching(/^\d{0,9}$/),
    space: fc.constantFrom("", " "),
    unit: fc.constantFrom(...Object.keys(UNITS)),
  });
  const write = ({ whole, fraction, space, unit }) => `${whole}${fraction && "."}${fraction}${space}${unit}`;

  it("are exact, rounded up to a millisecond, and at most 100 years", () => {
    fc.assert(
      fc.property(parts, (given) => {
        const scale = 10n ** BigInt(given.fraction.length);
        const exact = BigInt(given.whole + given.fraction) * UNITS[given.unit];
        const ms = parseDuration(write(given));
        if (exact > BigInt(MAX_MS) * scale) return assert.equal(ms, undefined);
        assert.ok(BigInt(ms) * scale >= exact && BigInt(ms - 1) * scale < exact, `${write(given)} gave ${ms}`);
      }),
      { ...runs(2000), examples: [[{ whole: 0n, fraction: "0002", space: "", unit: "ms" }]] },
    );
  });

  it("are read as people type them", () => {
    const seconds = {
      3600: ["1 hour", "1hr", " 1H\n", "60 mins", "PT1H", "1h0m0s", "1\u00a0h"],
      5400: ["1h30m", "1H30M", "1 hour, 30 minutes", "1 hour and 30 min", "1.5 hours", "PT1H30M", "PT1,5H", "pt90m"],
      604_800: ["7 days", "1w", "1 Week", "P1W", "P7D", "P6DT24H"],
      0.5: [".5s", "500 msec", "500MS", "PT0.5S"],
      60.005: ["1m5ms"],
    };
    for (const [expected, texts] of Object.entries(seconds)) {
      for (const text of texts) assert.equal(parseDuration(text), Math.round(Number(expected) * 1000), text);
    }
  });

  it("are refused, with what to write, where they could mean two things", () => {
    const refusals = [
      [/in days/, "1 month", "3mo", "P1M", "P1MT5M", "1y", "P1Y", "1y6m"],
      [/may mean months/, "1M", "6 M"],
      [/with its unit, such as "30s"/, "30"],
      [
        /text such as/,
        "",
        "P",
        "PT",
        "P1DT",
        "1h30",
        "1,5h",
        "1,000ms",
        "1 000ms",
        "30m1h",
        "1m1m",
        "1:30",
        "-5m",
        "1h,",
      ],
    ] as const;
    for (const [advice, ...texts] of refusals) {
      for (const text of texts) assert.throws(() => new RetryLater(text), advice, text);
    }
  });

  it("come back from their shortest text", () => {
    const sizes = fc.tuple(fc.nat(36_500), fc.constantFrom(...Object.values(UNITS))).map(([n, unit]) =>
      n * Number(unit)
    );
    fc.assert(fc.property(sizes, (ms) => parseDuration(formatDuration(ms)) === ms), runs(500));
  });

  it("are whole milliseconds in range or are refused, whatever is given", () => {
    const texts = damaged(parts.map(write), [..."-+e.,_ \n\0٣Sx", "1".repeat(400)]);
    fc.assert(
      fc.property(fc.oneof(texts, fc.double(), fc.anything({ withBigInt: true, withBoxedValues: true })), (given) => {
        const ms = parseDuration(given);
        if (ms === undefined) return;
        assert.ok(Number.isSafeInteger(ms) && ms >= 0 && ms <= MAX_MS);
        if (typeof given !== "number") assert.match(given as string, /^\s*(\d*\.?\d+\s*[a-z]+,?\s*)+$/i);
      }),
      runs(2000),
    );
  });
});

describe("times as positions", () => {
  const parsers = {
    "the router": (text: string) => v.parse(queryPosition(), text),
    "the command line": position,
  };
  const times = fc.record({
    time: fc.date({ min: new Date("0002-01-01"), max: new Date("9998-01-01"), noInvalidDate: true }),
    offset: fc.integer({ min: -14 * 4, max: 14 * 4 }).map((quarters) => quarters * 15),
    space: fc.constantFrom("T", " "),
    colon: fc.constantFrom(":", ""),
  }).map(({ time, offset, space, colon }) => {
    const local = new Date(time.getTime() + offset * 60_000).toISOString().slice(0, -1).replace("T", space);
    const clock = new Date(Math.abs(offset) * 60_000).toISOString().slice(11, 16).replace(":", colon);
    return { time, text: local + (offset === 0 ? "Z" : `${offset < 0 ? "-" : "+"}${clock}`) };
  });

  for (const [name, parse] of Object.entries(parsers)) {
    it(`are read by ${name} in any zone`, () => {
      fc.assert(fc.property(times, ({ time, text }) => assert.deepEqual(parse(text), { time })), runs(500));
    });

    it(`are refused by ${name}, or lie on the day that they name`, () => {
      fc.assert(
        fc.property(damaged(times.map(({ text }) => text), [..."0123969-+:. TZ\n"]), (text) => {
          let parsed;
          try {
            parsed = parse(text);
          } catch (error) {
            return assert.match(error.message, /^(must be|is no real time|Expected)/);
          }
          const day = new Date(text.slice(0, 10));
          assert.equal(day.toISOString().slice(0, 10), text.slice(0, 10));
          assert.ok(Math.abs(parsed.time - day.getTime()) <= 2 * 86_400_000);
        }),
        runs(1000),
      );
    });
  }
});

describe("cron expressions", () => {
  const crons = fc.constantFrom(
    "30 2 * * *",
    "*/20 * * * *",
    "0 0,30 1-3 * * *",
    "0 9 L * *",
    "0 0 * * MON#2",
    "@daily",
  );
  const timezones = fc.constantFrom("UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe");
  /** The hours around changes of the clocks in those zones. */
  const starts = fc.tuple(
    fc.constantFrom("2030-03-10", "2030-03-31", "2030-04-06", "2030-10-27", "2030-11-03"),
    fc.nat(1080),
  )
    .map(([day, minutes]) => new Date(Date.parse(day) + (minutes - 60) * 60_000));

  it("are refused, or tick after the time that is given", () => {
    fc.assert(
      fc.property(
        damaged(crons, [..."0123789*/,-?LW#@: +\n\0", "31", "FEB"]),
        timezones,
        starts,
        (cron, timezone, start) => {
          try {
            checkTiming({ cron, timezone });
          } catch (error) {
            return assert.ok(error instanceof PgTopicError && error.code === "INVALID_ARGUMENT");
          }
          assert.doesNotMatch(cron, /\0/, "Postgres could not store it");
          const tick = nextTick({ cron, timezone }, start);
          assert.ok(tick === null || tick > start);
        },
      ),
      runs(300),
    );
  });

  it("give the same newest tick by bisection as step by step", () => {
    fc.assert(
      fc.property(crons, timezones, starts, fc.nat(180), (cron, timezone, start, minutes) => {
        const timing = { cron, timezone };
        const due = nextTick(timing, start);
        const now = new Date(due.getTime() + minutes * 60_000);
        let newest = due;
        for (let next; (next = nextTick(timing, newest)) <= now; newest = next) assert.ok(next > newest);
        assert.deepEqual(newestTick(timing, due, now), newest);
      }),
      runs(30),
    );
  });
});
