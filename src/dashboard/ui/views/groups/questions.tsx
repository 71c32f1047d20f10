/** The actions on a group that lose or repeat messages. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SeekPreview } from "../../../../../mod.ts";
import { type Api, type LogMessage, path } from "../../api.ts";
import { count, localTime, number, roughly, ZONE } from "../../format.ts";
import { parseTime, timeError } from "../../input.ts";
import { Field } from "../../parts/basics.tsx";
import type { Question } from "../../question.ts";
import { type GroupState, measureNow } from "../../snapshot.ts";

function previewSeek(api: Api, groupPath: string, position: unknown, signal?: AbortSignal): Promise<SeekPreview> {
  return api.send("POST", `${groupPath}/seek`, { position, dryRun: true }, signal);
}

export function seekQuestion(api: Api, topic: string, groupPath: string, { name, committed }: GroupState): Question {
  return {
    title: `Seek ${name}`,
    verb: "Seek",
    destroys: true,
    body: <SeekFields committed={committed} />,
    async plan(values, signal) {
      const badTime = timeError(values("time"));
      if (badTime) throw badTime;
      const [to, time] = [values("to"), parseTime(values("time"))];
      const position = to === "id"
        ? values("id") && { id: Number(values("id")) }
        : to === "time"
        ? time && { time }
        : to;
      if (!position) return null;
      const { id, replayed, abandoned } = await previewSeek(api, groupPath, position, signal);
      const { now, lastId } = await measureNow(api, topic, signal);
      const [first] = await api.get<LogMessage[]>(path`/topics/${topic}/messages?limit=1`, signal);
      const ahead = Date.parse(time ?? "") - now;
      // To the id that was counted: the end of the log may have moved since. A past time also places delayed messages.
      const counted = to === "time" && ahead <= 0 ? position : { id };
      const typedId = to === "id" ? Number(values("id")) : NaN;
      const isBefore = first &&
        (Date.parse(time ?? "") < wholeSecond(first.createdAt) || Math.max(1, typedId) < first.id);
      return {
        warning: isBefore
          ? `That is before the first message in the log: id ${number(first.id)}, of ${
            localTime(first.createdAt)
          }. The group starts over from there.`
          : (ahead > 0 || typedId > lastId + 1) &&
            "That is after the last message in the log. The group goes to its end, and gets all that is produced from now on.",
        effect: `${count(replayed, "message")} will be replayed, and ${number(abandoned)} abandoned.`,
        details: [
          time !== undefined &&
          `${localTime(time)} is ${roughly(Math.abs(ahead))} ${ahead > 0 ? "in the future" : "ago"}.`,
          abandoned > 0 && `${name} will never handle what it abandons.`,
          `It resumes from id ${
            number(id)
          }. Its leases are voided, and its retries and dead letters from there on start again.`,
        ],
        loses: abandoned > 0,
        hasGrown: async () => (await previewSeek(api, groupPath, counted)).abandoned > abandoned,
        async act(): Promise<string> {
          await api.send("POST", `${groupPath}/seek`, { position: counted });
          return `Moved ${name} to id ${number(id)}.`;
        },
      };
    },
  };
}

/** The field has no fractions, so the first message's own second is not before it. */
function wholeSecond(time: string): number {
  return new Date(time).setMilliseconds(0);
}

function SeekFields({ committed }: { committed: number }): VNode {
  const [to, setTo] = useState("id");
  return (
    <>
      <p class="muted">The group has settled every id up to {number(committed)}.</p>
      <div class="fields">
        <Field label="Go to">
          <select name="to" onChange={(event) => setTo(event.currentTarget.value)}>
            <option value="id">An id</option>
            <option value="time">A time</option>
            <option value="earliest">The start of the log</option>
            <option value="latest">The end of the log</option>
          </select>
        </Field>
        {to === "id" && (
          <Field label="Id">
            <input name="id" type="number" min={0} required />
          </Field>
        )}
        {to === "time" && (
          <Field label="Time" hint={ZONE}>
            <input name="time" type="datetime-local" step={1} required />
          </Field>
        )}
      </div>
    </>
  );
}

export function replayQuestion(api: Api, groupPath: string, { name }: GroupState): Question {
  const replay = (dryRun: boolean, signal?: AbortSignal): Promise<number> =>
    api.send("POST", `${groupPath}/replay-skipped`, { dryRun }, signal);
  return {
    title: `Replay what ${name} skipped?`,
    verb: "Replay",
    async plan(_values, signal) {
      const found = await replay(true, signal);
      return {
        effect: `${count(found, "skipped message")} will be delivered.`,
        details: ["A type is replayed once the group's consumers list it. Nothing that was handled is repeated."],
        act: found === 0
          ? undefined
          : async () => `${name} will receive ${count(await replay(false), "skipped message")}.`,
      };
    },
  };
}

export function deleteQuestion(api: Api, groupPath: string, { name }: GroupState): Question {
  async function countLosses(signal?: AbortSignal): Promise<{ abandoned: number; dead: number }> {
    const dead = await api.get<number>(`${groupPath}/dead/count`, signal);
    return { ...await previewSeek(api, groupPath, "latest", signal), dead };
  }
  return {
    title: `Delete ${name}?`,
    verb: "Delete group",
    destroys: true,
    typed: name,
    async plan(_values, signal) {
      const { abandoned, dead } = await countLosses(signal);
      return {
        effect: `${count(abandoned, "unhandled message")} and ${count(dead, "dead letter")} will be abandoned.`,
        details: ["Its position is lost, and its running consumers stop with an error."],
        loses: abandoned + dead > 0,
        hasGrown: () => countLosses().then((again) => again.abandoned > abandoned || again.dead > dead),
        async act(): Promise<string> {
          await api.send("DELETE", groupPath);
          return `Deleted ${name}.`;
        },
      };
    },
  };
}
