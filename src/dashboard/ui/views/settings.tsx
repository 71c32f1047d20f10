/** A topic's settings, and who changed them when. */
import type { VNode } from "preact";
import type { Topic, TopicSettings, TopicSnapshot } from "../../../../mod.ts";
import { formatDuration } from "../../../util/duration.ts";
import { type Api, path, query, type Wire } from "../api.ts";
import { count, number } from "../format.ts";
import { parseMillis } from "../input.ts";
import { AskButton } from "../parts/actions.tsx";
import { Badge, Fact, Field, Loaded, Table, Time } from "../parts/basics.tsx";
import type { Question } from "../question.ts";
import { useQuery, useScope, useSession } from "../session.ts";
import { destroyQuestion, parseRetention, renameQuestion } from "./topic-questions.tsx";

type Values = Omit<Topic, "id">;

const MEANINGS: Record<keyof TopicSettings, string> = {
  retention: "How long messages are kept",
  dropUnsettled: "Whether retention takes what a group has yet to settle",
  idempotencyKeyTtl: "How long an idempotency key is remembered",
  deliveryLog: "Which attempts are recorded",
  compacted: "Whether groups get only each key's current value. Fixed",
  indexKeys: "Whether each key's messages are indexed and kept as a whole. Fixed",
  partitionSize: "Ids in each partition. Fixed",
};
const SETTINGS = Object.keys(MEANINGS) as (keyof TopicSettings)[];
/** Two applications that fight over a topic add a change at every start. */
const SHOWN_CHANGES = 200;

function show(values: Values, name: keyof Values): string {
  const value = values[name];
  if (typeof value !== "number") return String(value ?? "for ever");
  return name === "partitionSize" ? number(value) : formatDuration(value);
}

export function Settings({ name }: { name: string }): VNode {
  const session = useSession();
  const mayChange = useScope("admin");
  const settings = useQuery<Topic>(path`/topics/${name}`, { again: "poll" });
  const history = useQuery<Wire<TopicSnapshot>[]>(path`/topics/${name}/history`, {
    stamp: JSON.stringify(settings.data),
  });
  return (
    <Loaded query={settings}>
      {(topic) => (
        <>
          <section class="card padded stack" aria-label="Settings">
            <div class="row">
              <h2>Settings</h2>
              {mayChange && (
                <div class="buttons">
                  <AskButton question={() => alterQuestion(session.api, topic)}>Change</AskButton>
                  <AskButton question={() => renameQuestion(session, name)}>Rename</AskButton>
                  <AskButton tone="danger" question={() => destroyQuestion(session, name)}>Destroy</AskButton>
                </div>
              )}
            </div>
            <dl class="settings">
              {SETTINGS.map((setting) => (
                <Fact key={setting} label={setting}>
                  <strong>{show(topic, setting)}</strong> <Declared snapshot={history.data?.at(-1)} name={setting} />
                  {" "}
                  <small>{MEANINGS[setting]}</small>
                </Fact>
              ))}
            </dl>
          </section>
          <h2>History</h2>
          <Loaded query={history}>{(snapshots) => <History snapshots={snapshots} />}</Loaded>
        </>
      )}
    </Loaded>
  );
}

function Declared(
  { snapshot, name, verb = "declares" }: {
    snapshot: Wire<TopicSnapshot> | undefined;
    name: keyof Values;
    verb?: string;
  },
): VNode | null {
  if (!snapshot?.declared || !(name in snapshot.declared)) return null;
  return <Badge tone="warn">the code {verb} {show({ ...snapshot, ...snapshot.declared }, name)}</Badge>;
}

function History({ snapshots }: { snapshots: Wire<TopicSnapshot>[] }): VNode {
  const rows = snapshots.map((after, index) => ({ index, after, before: snapshots[index - 1] })).slice(-SHOWN_CHANGES);
  return (
    <>
      <Table
        label="History"
        rows={rows.reverse()}
        keyOf={({ index }) => index}
        columns={[
          { title: "When", cell: ({ after }) => <Time at={after.declaredAt} /> },
          { title: "How", cell: ({ after }) => <Badge>{after.change}</Badge> },
          { title: "By", kind: "wide", cell: ({ after }) => after.declaredBy },
          {
            title: "What",
            kind: "wide",
            cell: ({ before, after }) => (
              <ul>
                {after.erased !== undefined && <li>{count(after.erased, "message")}</li>}
                {(["name", ...SETTINGS] as const).filter((name) => before?.[name] !== after[name]).map((name) => (
                  <li key={name}>
                    <span class="muted">{name}</span> {before && `${show(before, name)} → `}
                    {show(after, name)} <Declared snapshot={after} name={name} verb="declared" />
                  </li>
                ))}
              </ul>
            ),
          },
        ]}
      />
      {snapshots.length > rows.length && <p class="muted">The newest {rows.length} of {number(snapshots.length)}.</p>}
    </>
  );
}

function alterQuestion(api: Api, topic: Topic): Question {
  const retention = topic.retention === null ? "" : formatDuration(topic.retention);
  const idempotencyKeyTtl = formatDuration(topic.idempotencyKeyTtl);
  const { deliveryLog, dropUnsettled } = topic;
  const topicPath = path`/topics/${topic.name}`;
  return {
    title: `Change the settings of ${topic.name}`,
    verb: "Change",
    destroys: true,
    body: (
      <>
        <div class="fields">
          <Field label="retention">
            <input name="retention" defaultValue={retention} placeholder="for ever" />
          </Field>
          <Field label="idempotencyKeyTtl">
            <input name="idempotencyKeyTtl" defaultValue={idempotencyKeyTtl} required />
          </Field>
          <Field label="deliveryLog">
            <select name="deliveryLog">
              {["off", "failures", "all"].map((kind) => (
                <option key={kind} selected={kind === deliveryLog}>{kind}</option>
              ))}
            </select>
          </Field>
        </div>
        <label class="choice">
          <input name="dropUnsettled" type="checkbox" defaultChecked={dropUnsettled} /> dropUnsettled
        </label>
      </>
    ),
    async plan(values, signal) {
      const after = {
        retention: parseRetention(values("retention")),
        idempotencyKeyTtl: parseMillis("idempotencyKeyTtl", values("idempotencyKeyTtl")),
        deliveryLog: values("deliveryLog"),
        dropUnsettled: values("dropUnsettled") !== "",
      };
      // Only what was edited, so that a change that someone else made meanwhile stays.
      const patch = Object.entries(after).filter(([name, value]) => value !== topic[name as keyof typeof after]);
      if (patch.length === 0) return { effect: "Nothing is changed yet." };
      const countExpired = async (signal?: AbortSignal): Promise<number> =>
        after.retention === null
          ? 0
          : await api.get(`${topicPath}/removable${query({ retention: after.retention })}`, signal);
      const expired = await countExpired(signal);
      const removesMore = (after.retention ?? Infinity) < (topic.retention ?? Infinity) ||
        (after.dropUnsettled && !dropUnsettled);
      return {
        effect: expired > 0
          ? `Up to ${count(expired, "message")} older than ${
            formatDuration(after.retention!)
          } will be removed for good.`
          : "No message will be removed yet.",
        details: [
          expired > 0 &&
          (after.dropUnsettled
            ? "That includes those that a group has yet to handle."
            : "Those that a group has yet to handle stay."),
          after.retention !== null && topic.compacted && "Each key's current value stays, however old.",
          after.retention !== null && topic.indexKeys &&
          "A key's history stays whole until its newest message is that old.",
          "The change outlasts restarts, until an application changes the settings that it declares.",
        ],
        loses: expired > 0,
        hasGrown: async () => removesMore && await countExpired() > expired,
        async act(): Promise<string> {
          await api.send("PATCH", topicPath, Object.fromEntries(patch));
          return `Changed the settings of ${topic.name}.`;
        },
      };
    },
  };
}
