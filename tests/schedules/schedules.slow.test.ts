import assert from "node:assert/strict";
import { defineMessage, type ScheduleDefinition } from "pgtopic";
import * as v from "valibot";
import { type Fixture, onEach, onServer, range, rejectsWith, until, V1 } from "../support/fixture.ts";
import { runOnce, setClock } from "../support/upkeep.ts";

const HOURLY = { cron: "0 * * * *", topic: "t", type: V1, payload: { job: "report" } };

async function scheduled(f: Fixture, now: string, definition: Partial<ScheduleDefinition> = {}) {
  await setClock(f, now);
  await f.client.topics.register("t");
  return await f.client.schedules.register("s", { ...HOURLY, ...definition });
}

async function ticks({ client }: Fixture) {
  return (await client.topics.read("t")).map(({ headers }) => headers["pgtopic-scheduled-at"]!.slice(0, 19));
}

async function runAt(f: Fixture, time: string) {
  await setClock(f, time);
  return await runOnce(f, "schedules");
}

onEach("schedules", (test) => {
  test("runOnce is next needed at a tick, or in an hour if none comes sooner", async (f) => {
    const neededAfter = async (time: string) => {
      await setClock(f, `2031-01-01T${time}Z`);
      return (await f.client.upkeep.runOnce()).nextDueAt.toISOString().slice(11, 16);
    };
    await scheduled(f, "2031-01-01T09:30Z");
    assert.deepEqual([await neededAfter("09:30"), await neededAfter("10:05")], ["10:00", "11:00"]);
    await f.client.schedules.pause("s");
    assert.equal(await neededAfter("10:20"), "11:20");
  });

  test("a tick has its schedule's priority, and its own expiry", async (f) => {
    await scheduled(f, "2031-01-01T09:30Z", { priority: "low", expiresIn: "5m" });
    await runAt(f, "2031-01-01T10:00Z");
    const [[message], [schedule]] = [await f.client.topics.read("t"), await f.client.schedules.list()];
    assert.deepEqual([message!.priority, message!.expiresAt], ["low", new Date("2031-01-01T10:05Z")]);
    assert.deepEqual([schedule!.priority, schedule!.expiresIn], ["low", 300_000]);
    const keyed = { cron: "@daily", topic: "t", type: V1, payload: 0, key: "k", priority: "high" } as const;
    await assert.rejects(f.client.schedules.register("keyed", keyed), /takes no priority/);
  });

  test("a tick is produced once, by the database's clock, and after downtime only the newest", async (f) => {
    const payload = { text: "nul \0 and \ud83d" };
    await scheduled(f, "2031-01-01T09:30Z", { payload, key: "k", routingKey: "a.b", headers: { own: "1" } });
    assert.equal(await runAt(f, "2031-01-01T09:59:59.999Z"), 0);
    assert.equal(await runAt(f, "2031-01-01T10:00Z"), 1);
    assert.equal(await runAt(f, "2031-01-01T10:00Z"), 0);
    assert.equal(await runAt(f, "2035-06-07T13:00Z"), 1);
    assert.equal(await runAt(f, "2035-06-07T15:59Z"), 1);
    assert.deepEqual(await ticks(f), ["2031-01-01T10:00:00", "2035-06-07T13:00:00", "2035-06-07T15:00:00"]);

    const [message] = await f.client.topics.read("t");
    assert.deepEqual([message!.payload, message!.key, message!.routingKey], [payload, "k", "a.b"]);
    assert.deepEqual([message!.headers.own, message!.headers["pgtopic-schedule"]], ["1", "s"]);
    assert.deepEqual(await f.client.schedules.list(), [{
      name: "s",
      cron: "0 * * * *",
      timezone: "UTC",
      topic: "t",
      version: 1,
      payload,
      key: "k",
      routingKey: "a.b",
      messageName: null,
      tenant: null,
      headers: { own: "1" },
      paused: false,
      nextRunAt: new Date("2035-06-07T16:00Z"),
      lastRunAt: new Date("2035-06-07T15:00Z"),
      error: null,
    }]);
  });

  test("a daily 02:30 fires once on the nights when the clocks change", async (f) => {
    async function nextThree(from: string) {
      await scheduled(f, from, { cron: "30 2 * * *", timezone: "Europe/Berlin" });
      for (const _ of range(3)) await runAt(f, (await f.client.schedules.list())[0]!.nextRunAt!.toISOString());
      await f.client.schedules.delete("s");
      return (await ticks(f)).slice(-3);
    }
    assert.deepEqual(await nextThree("2027-03-27T00:00Z"), [
      "2027-03-27T01:30:00",
      "2027-03-28T01:00:00",
      "2027-03-29T00:30:00",
    ]);
    assert.deepEqual(await nextThree("2027-10-30T00:00Z"), [
      "2027-10-30T00:30:00",
      "2027-10-31T00:30:00",
      "2027-11-01T01:30:00",
    ]);
  });

  test("pause, runNow, resume, registering again, and a topic that is renamed or destroyed", async (f) => {
    const { schedules, topics } = f.client;
    await scheduled(f, "2031-01-01T09:30Z");
    await setClock(f, "2031-01-01T10:10Z");
    assert.deepEqual((await schedules.register("s", HOURLY)).nextRunAt, new Date("2031-01-01T10:00Z"));

    await schedules.pause("s");
    assert.equal((await schedules.register("s", { ...HOURLY, cron: "@daily" })).paused, true);
    assert.equal(await runAt(f, "2031-01-03T12:00Z"), 0);
    assert.deepEqual(await schedules.runNow("s"), { id: 1, duplicate: false });
    await schedules.resume("s");
    assert.equal(await runAt(f, "2031-01-03T12:00Z"), 0);

    await topics.rename("t", "u");
    assert.equal(await runAt(f, "2031-01-04T00:00Z"), 1);
    assert.equal((await topics.read("u")).length, 2);
    await topics.destroy("u", { force: true });
    assert.deepEqual(await schedules.list(), []);
    for (const call of [schedules.pause, schedules.resume, schedules.runNow, schedules.delete]) {
      await rejectsWith(call("s"), "SCHEDULE_NOT_FOUND");
    }
  });

  test("a bad expression, zone, payload or topic is refused when it is registered", async ({ client }) => {
    await client.topics.register("t");
    await client.topics.register("values", { compacted: true });
    const register = (wrong: object) => client.schedules.register("s", { ...HOURLY, ...wrong });
    for (const cron of ["", "61 * * * *", "* * *", "soon", "2031-01-01T10:00:00", "0 0 30 2 *", "* * * * *\0"]) {
      await rejectsWith(register({ cron }), "INVALID_ARGUMENT", /cron expression/);
    }
    await rejectsWith(register({ timezone: "Mars/Olympus" }), "INVALID_ARGUMENT", /time zone/);
    await rejectsWith(register({ timeZone: "UTC" }), "INVALID_ARGUMENT", /unknown option "timeZone"/);
    await rejectsWith(register({ type: defineMessage({ version: 1, schema: v.number() }) }), "INVALID_PAYLOAD");
    await rejectsWith(register({ payload: undefined }), "INVALID_PAYLOAD");
    await rejectsWith(register({ topic: "none" }), "TOPIC_NOT_FOUND");
    await rejectsWith(register({ topic: "values" }), "INVALID_ARGUMENT", /no key/);
    assert.deepEqual(await client.schedules.list(), []);
  });

  test("an expression is shown as it was given, and stored in croner's syntax", async (f) => {
    const cron = "5/30 9 * * Wednesday";
    assert.equal((await scheduled(f, "2031-01-01T09:30Z", { cron })).cron, cron);
    assert.equal((await f.rows("SELECT cron FROM $.cron_job"))[0].cron, "5-59/30 9 * * WED");
    await setClock(f, "2031-01-01T09:36Z");
    await f.client.schedules.register("s", { ...HOURLY, cron });
    await runOnce(f, "schedules");
    assert.deepEqual(await ticks(f), ["2031-01-01T09:35:00"]);
  });

  test("an expression from AWS is refused, unless it is stored already: then it ticks on, with a warning", async (f) => {
    await scheduled(f, "2031-01-01T09:30Z");
    const aws = { ...HOURLY, cron: "0 12 * * ? *" };
    await assert.rejects(f.client.schedules.register("s", aws), {
      code: "INVALID_ARGUMENT",
      hint: 'Write "0 12 * * *".',
    });

    await f.run(`UPDATE $.cron_job SET cron = '${aws.cron}'`);
    await f.client.schedules.register("s", aws);
    assert.equal(await runAt(f, "2031-01-01T11:15Z"), 1);
    assert.deepEqual(await ticks(f), ["2031-01-01T11:12:00"]);
    const [warning] = await f.client.topics.warnings("t");
    assert.match(`${warning.code} ${warning.hint}`, /^SCHEDULE_AMBIGUOUS Write "0 12 \* \* \*"/);

    await f.client.schedules.register("s", { ...HOURLY, cron: "0 12 * * *" });
    assert.deepEqual(await f.client.topics.warnings("t"), []);
  });

  test("a tick that fails is kept and shown, and holds up no other schedule", async (f) => {
    await scheduled(f, "2031-01-01T09:30Z");
    await f.client.topics.register("other");
    await f.client.schedules.register("z", { ...HOURLY, topic: "other" });
    await f.run("ALTER TABLE $.message_log_1 ADD CONSTRAINT closed CHECK (false)");
    await setClock(f, "2031-01-01T10:00Z");
    const { ran } = await f.client.upkeep.runOnce();
    assert.match(ran.find(({ kind }) => kind === "schedules")!.error!, /"s".*closed/);
    assert.equal((await f.client.topics.read("other")).length, 1);
    assert.deepEqual((await f.client.topics.warnings("t")).map(({ code }) => code), ["UPKEEP_FAILING"]);

    await f.run("ALTER TABLE $.message_log_1 DROP CONSTRAINT closed");
    assert.equal(await runOnce(f, "schedules"), 1);
    assert.deepEqual(await f.client.topics.warnings("t"), []);
  });

  test("consume produces the ticks beside its own work", async (f) => {
    await f.client.topics.register("t");
    await f.client.schedules.register("s", HOURLY);
    await f.advance(3_600_000);
    const seen: unknown[] = [];
    void f.client.consumer("t", V1, { group: "g" }).consume(({ payload }) => seen.push(payload));
    await until(() => seen.length > 0);
    assert.deepEqual(seen[0], HOURLY.payload);
  });
});

onServer("schedules", (test) => {
  test("eight clients at once produce each tick once", async (f) => {
    await scheduled(f, "2031-01-01T00:30Z");
    const clients = range(8).map(() => f.newClient());
    const times = range(8, 1).map((hour) => `2031-01-01T0${hour}:00:00`);
    for (const time of times) {
      await setClock(f, `${time}Z`);
      await Promise.all(clients.map((client) => runOnce({ client })));
    }
    assert.deepEqual(await ticks(f), times);
  });
});
