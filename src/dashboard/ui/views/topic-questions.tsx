/** Creating, renaming and destroying a topic. */
import type { Topic, TopicHealth } from "../../../../mod.ts";
import { isForever } from "../../../util/duration.ts";
import { path } from "../api.ts";
import { count, sum } from "../format.ts";
import { parseMillis, parseTopicName } from "../input.ts";
import { Field } from "../parts/basics.tsx";
import type { Question } from "../question.ts";
import { topicRoute } from "../route.ts";
import type { Session } from "../session.ts";
import { measureNow } from "../snapshot.ts";

export function parseRetention(text: string): number | null {
  return text.trim() === "" || isForever(text) ? null : parseMillis("Retention", text);
}

export function createQuestion({ api, navigate }: Session): Question {
  return {
    title: "New topic",
    verb: "Create",
    body: (
      <>
        <div class="fields">
          <Field label="Name">
            <input name="name" autocomplete="off" spellcheck={false} required />
          </Field>
          <Field label="Retention" hint="such as 7d">
            <input name="retention" autocomplete="off" placeholder="for ever" />
          </Field>
        </div>
        <Field label="Keys" hint="fixed from now on">
          <select name="keys">
            <option value="">Ordinary: they only order messages</option>
            <option value="compacted">compacted: each has a current value</option>
            <option value="indexKeys">indexKeys: each has a history</option>
          </select>
        </Field>
      </>
    ),
    async act(values) {
      const name = parseTopicName(values("name"));
      const settings = {
        retention: parseRetention(values("retention")),
        ...values("keys") && { [values("keys")]: true },
      };
      // Registering a topic that exists would replace its settings.
      if ((await api.get<Topic[]>("/topics")).some((topic) => topic.name === name)) {
        throw new Error(`There is a topic "${name}" already.`);
      }
      await api.send("PUT", path`/topics/${name}`, settings);
      navigate(topicRoute(name));
      return `Created ${name}.`;
    },
  };
}

export function renameQuestion({ api, navigate }: Session, topic: string): Question {
  return {
    title: `Rename ${topic}`,
    verb: "Rename",
    body: (
      <>
        <Field label="New name">
          <input name="name" autocomplete="off" spellcheck={false} defaultValue={topic} required />
        </Field>
        <p class="muted">
          Running producers and consumers go on. Those that start later, and tokens that list topics, need the new name.
        </p>
      </>
    ),
    async act(values) {
      const name = parseTopicName(values("name"));
      await api.send("POST", path`/topics/${topic}/rename`, { name });
      navigate(topicRoute(name, "settings"), "replace");
      return `Renamed ${topic} to ${name}.`;
    },
  };
}

export function destroyQuestion({ api, navigate }: Session, topic: string): Question {
  const health = (signal?: AbortSignal): Promise<TopicHealth> => api.get(path`/topics/${topic}/health`, signal);
  const rowsOf = ({ versions }: TopicHealth): number => sum(versions, ({ rows }) => rows);
  return {
    title: `Destroy ${topic}?`,
    verb: "Destroy topic",
    destroys: true,
    typed: topic,
    async plan(_values, signal) {
      const { lastId } = await measureNow(api, topic, signal);
      const counted = await health(signal);
      const rows = rowsOf(counted);
      const owed = sum(
        counted.versions.flatMap(({ groups }) => groups),
        ({ unread, unresolved }) => unread + unresolved,
      );
      return {
        effect: `${count(rows, "message")} will be deleted for good.`,
        details: [
          owed > 0 && `Its groups have yet to handle ${count(owed, "delivery", "deliveries")}.`,
          "Its groups, dead letters and schedules go with it.",
        ],
        loses: rows > 0,
        // The count finds a late commit of lower ids. The last id finds what came during it, or as others expired.
        hasGrown: async () => rowsOf(await health()) > rows || (await measureNow(api, topic)).lastId > lastId,
        async act(): Promise<string> {
          // If it was counted as empty and no longer is, the server refuses.
          await api.send("DELETE", `${path`/topics/${topic}`}?force=${rows > 0}`);
          navigate({ view: "topics" }, "replace");
          return `Destroyed ${topic}.`;
        },
      };
    },
  };
}
