/** A group's retries or dead letters, with what can be done about them. */
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type Api, path, query } from "../../api.ts";
import { firstLine, localTime, number, ZONE } from "../../format.ts";
import { fromField, parseTime, timeError, toField } from "../../input.ts";
import { Empty, Fact, Failure, Field, Loaded, Notice, Relative, Time } from "../../parts/basics.tsx";
import { Filters } from "../../parts/filters.tsx";
import { MessageList, OpenElsewhere } from "../../parts/message-list.tsx";
import { Pager } from "../../parts/pager.tsx";
import { Text } from "../../parts/text.tsx";
import type { Question, Values } from "../../question.ts";
import { type TopicRoute, topicRoute } from "../../route.ts";
import { useParams, useQuery, useScope, useSession } from "../../session.ts";
import type { GroupState, TopicState } from "../../snapshot.ts";
import { changeQuestion } from "./change.ts";
import type { Action, Failed, FailureFilter, FailureKind } from "./kinds.ts";
import { Summary } from "./summary.tsx";
import { Toolbar } from "./toolbar.tsx";

const PAGE = 50;

export function Failures(
  { kind, topic, route, now }: { kind: FailureKind; topic: TopicState; route: TopicRoute; now: number },
): VNode {
  const { navigate, refresh } = useSession();
  const [{ error, errorKind, since, until }, setParams] = useParams();
  const { groups } = topic;
  const filter = { error, errorKind, since: parseTime(since ?? ""), until: parseTime(until ?? "") };
  const badTime = timeError(since) ?? timeError(until);
  // The group goes into the link, so that no other group's list ever comes under the same buttons.
  const chosen = route.group ?? (groups.find(kind.countOf) ?? groups[0])?.name;
  useLayoutEffect(() => void (chosen !== route.group && navigate({ ...route, group: chosen }, "replace")));
  if (chosen === undefined) return <Empty title={`No ${kind.nouns[1]}`}>The topic has no groups.</Empty>;
  const group = groups.find(({ name }) => name === chosen);

  function search(values: Values): void {
    setParams({
      error: fromField(values("error")),
      since: parseTime(values("since")) ?? values("since"),
      // The field has minutes, and means the whole of its last one.
      until: parseTime(`${values("until")}:59.999`) ?? values("until"),
      page: undefined,
      open: undefined,
    });
    refresh();
  }

  const minute = (time?: string): string => time ? localTime(time).slice(0, 16).replace(" ", "T") : "";
  return (
    <>
      <Filters
        shown={{ error: toField(error), since: minute(filter.since), until: minute(filter.until) }}
        onSubmit={search}
      >
        <Field label="Group">
          <select
            value={chosen}
            onChange={(event) => navigate(topicRoute(topic.name, kind.path, {}, event.currentTarget.value))}
          >
            {!group && <option value={chosen}>{chosen} (not found)</option>}
            {groups.map((each) => (
              <option key={each.name} value={each.name}>{each.name} ({number(kind.countOf(each))})</option>
            ))}
          </select>
        </Field>
        <Field label="Error contains">
          <input name="error" autocomplete="off" />
        </Field>
        <Field label={`${kind.failed} since`} hint={ZONE}>
          <input name="since" type="datetime-local" />
        </Field>
        <Field label={`${kind.failed} until`} hint={ZONE}>
          <input name="until" type="datetime-local" />
        </Field>
        <button type="submit">Filter</button>
        {(query(filter) || badTime) && (
          <button
            type="button"
            onClick={() => navigate(topicRoute(topic.name, kind.path, {}, chosen))}
          >
            Clear
          </button>
        )}
      </Filters>
      {badTime
        ? <Failure error={badTime} />
        : group
        ? <OfGroup key={chosen} kind={kind} topic={topic.name} group={group} filter={filter} now={now} />
        : (
          <Notice tone="warn" title={`There is no group "${chosen}"`}>
            <p>It has been deleted, or is hidden from you. Choose another.</p>
          </Notice>
        )}
    </>
  );
}

interface Page {
  messages: Failed[];
  /** How many match, and how many of them are on this page or a later one. */
  total: number;
  fromHere: number;
}

/** Its place in the list is counted anew each time, because others may have removed earlier ones. */
async function loadPage(
  api: Api,
  signal: AbortSignal,
  listPath: string,
  filter: FailureFilter,
  after?: string,
): Promise<Page> {
  const countAfter = (after?: string): Promise<number> =>
    api.get(`${listPath}/count${query({ ...filter, after })}`, signal);
  const [messages, total, later] = await Promise.all([
    api.get<Failed[]>(listPath + query({ ...filter, after, limit: PAGE }), signal),
    countAfter(),
    after ? countAfter(after) : undefined,
  ]);
  return { messages, total, fromHere: later ?? total };
}

function OfGroup(
  { kind, topic, group, filter, now }: {
    kind: FailureKind;
    topic: string;
    group: GroupState;
    filter: FailureFilter;
    now: number;
  },
): VNode {
  const { api } = useSession();
  const [{ page: after }, setParams] = useParams();
  const mayChange = useScope("admin");
  const listPath = path`/topics/${topic}/groups/${group.name}/${kind.path}`;
  // Failures change while their number stays the same, as when one is redriven and dies anew.
  const page = useQuery(listPath + query({ ...filter, after }), {
    again: "poll",
    load: (api, signal) => loadPage(api, signal, listPath, filter, after),
  });
  const [ticked, setTicked] = useState<number[]>([]);
  const { messages = [], total = 0, fromHere = 0 } = page.data ?? {};
  const filtered = query(filter) !== "";
  const passed = Math.max(0, total - fromHere);

  function tick(ids: number[], on: boolean): void {
    setTicked((old) => [...old.filter((id) => !ids.includes(id)), ...on ? ids : []]);
  }

  function question(action: Action, ids: number[]): Question {
    function onDone(): void {
      setTicked([]);
      if (ids.length === 0 && after) setParams({ page: undefined }, "replace");
    }
    return changeQuestion(api, { kind, action, topic, group: group.name, listPath, ids, filter, onDone });
  }

  return (
    <section class="stack" aria-label={`${kind.title} of ${group.name}`}>
      <Summary listPath={listPath} filter={filter} />
      {filter.errorKind && (
        <p class="muted">
          Only those whose error is of the kind <code>{filter.errorKind}</code>
        </p>
      )}
      {page.data && <OpenElsewhere topic={topic} listed={messages} />}
      {mayChange && (total > 0 || ticked.length > 0) && (
        <Toolbar
          actions={kind.actions}
          shown={messages.map(({ id }) => id)}
          ticked={ticked}
          tick={tick}
          all={filtered ? `${number(total)} matching` : "all"}
          question={question}
        />
      )}
      <Loaded query={page}>
        {() =>
          messages.length === 0
            ? (
              <Empty title={`No ${total > 0 ? "more " : ""}${kind.nouns[1]}`}>
                {total > 0 ? "The others are on earlier pages." : filtered ? "None matches the filter." : kind.about}
              </Empty>
            )
            : (
              <MessageList
                label={kind.title}
                topic={topic}
                messages={messages}
                ticks={mayChange ? { ids: ticked, set: (id, on) => tick([id], on) } : undefined}
                time={{ title: kind.failed, of: ({ failedAt }) => failedAt }}
                line={{
                  title: kind.path === "dead" ? "Error" : "Attempts, next due and error",
                  of: (failed) => <Line failed={failed} now={now} />,
                }}
                more={(failed) => <Details failed={failed} />}
                isCurrent={({ error }, { groups }) =>
                  groups.some((status) =>
                    status.group === group.name && status.error === error &&
                    (status.state === "dead") === (kind.path === "dead")
                  )}
              />
            )}
      </Loaded>
      {(after || fromHere > messages.length || kind.countOf(group) > PAGE) && (
        <Pager labels={["Previous", "Next"]} next={fromHere > messages.length ? messages.at(-1)?.id : undefined}>
          {messages.length > 0 && `${number(passed + 1)} – ${number(passed + messages.length)} of ${number(total)}`}
        </Pager>
      )}
    </section>
  );
}

function Line({ failed: { error, attempt, dueAt }, now }: { failed: Failed; now: number }): VNode {
  return (
    <>
      {dueAt && (
        <span class="due">
          {attempt} failed, due <Relative at={dueAt} now={now} />
        </span>
      )}
      <code class="error">{firstLine(error)}</code>
    </>
  );
}

function Details({ failed: { error, stack, attempt, failedAt, dueAt } }: { failed: Failed }): VNode {
  return (
    <>
      <dl class="facts">
        <Fact label="Failed attempts">{attempt}</Fact>
        <Fact label="Last failed">
          <Time at={failedAt} />
        </Fact>
        {dueAt && (
          <Fact label="Due">
            <Time at={dueAt} />
          </Fact>
        )}
      </dl>
      <Text title="Error" text={error} />
      {stack && <Text title="Stack" text={stack} />}
    </>
  );
}
