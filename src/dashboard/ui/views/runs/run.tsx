/** One run: how it stands, what can be done to it, and its timeline. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { History, RunStatus } from "../../../../workflow/history.ts";
import type { Api } from "../../api.ts";
import { clip } from "../../format.ts";
import { AskButton } from "../../parts/actions.tsx";
import { Empty, Fact, Link, Loaded, Notice, Time } from "../../parts/basics.tsx";
import { topicRoute } from "../../route.ts";
import { useQuery, useScope, useSession } from "../../session.ts";
import { type Row, rowsOf } from "./events.ts";
import { openJournal, type RunMessage } from "./journal.ts";
import { RunLink, State, Waits } from "./parts.tsx";
import { cancelQuestion, retryQuestion, signalQuestion } from "./questions.tsx";
import { Timeline } from "./timeline.tsx";

interface LoadedRun {
  history: History;
  status: RunStatus;
  rows: Row[];
}

interface Props {
  topic: string;
  run: string;
  now: number;
}

export function Run(props: Props): VNode {
  const { topic, run } = props;
  const { api, revision } = useSession();
  const read = useMemo(() => follow(api, topic, run), [api, run, revision]);
  return (
    <Loaded query={useQuery(`run ${run}`, { again: "poll", load: (_api, signal) => read(signal) })}>
      {(loaded) =>
        loaded.history.exists ? <Found {...props} {...loaded} /> : (
          <Empty title={`There is no run "${run}"`}>
            It may not have been started yet, or have been removed. <Link to={topicRoute(topic, "runs")}>All runs</Link>
          </Empty>
        )}
    </Loaded>
  );
}

/** Each call reads only the messages that are new. */
function follow(api: Api, topic: string, run: string): (signal: AbortSignal) => Promise<LoadedRun> {
  let signal: AbortSignal;
  const journal = openJournal(api, topic, run, () => signal);
  let messages: RunMessage[] = [];
  let loaded: LoadedRun | undefined;
  return async (given) => {
    signal = given;
    const added = await journal.refresh() as RunMessage[];
    const { history } = journal;
    if (history === loaded?.history && added.length === 0) return loaded;
    messages = history === loaded?.history ? messages.concat(added) : added;
    return loaded = { history, status: history.status(), rows: rowsOf(messages) };
  };
}

function Found({ topic, run, now, history, status: { state, error, steps }, rows }: Props & LoadedRun): VNode {
  const { api } = useSession();
  const mayAct = useScope("produce") && !history.isFinal && history.start !== undefined;
  const { start, end, takenAt } = history;
  const target = { key: run, history, open: () => openJournal(api, topic, run) };
  const timeOf = (id: number): VNode => <Time at={rows.find((row) => row.id === id)!.messages[0].createdAt.toJSON()} />;
  return (
    <>
      <section class="card padded stack" aria-label="Run">
        <div class="row">
          <div class="badges">
            <h2>{run}</h2>
            <State state={state} />
          </div>
          {mayAct && (
            <div class="buttons">
              <AskButton question={() => signalQuestion(target)}>Signal</AskButton>
              {end && <AskButton tone="primary" question={() => retryQuestion(target)}>Retry run</AskButton>}
              <AskButton tone="danger" question={() => cancelQuestion(target)}>Cancel run</AskButton>
            </div>
          )}
        </div>
        {error !== undefined && <Notice tone={end ? "bad" : "warn"} title={clip(String(error), 1000)} />}
        <dl class="facts">
          {start && <Fact label="Version">{start.version}</Fact>}
          {start && <Fact label="Started">{timeOf(start.id)}</Fact>}
          {end && <Fact label="Ended">{timeOf(end.id)}</Fact>}
          {state === "running" && <Fact label="Worker">{takenAt ? "Has taken it" : "None has taken it yet"}</Fact>}
          {state === "waiting" && error === undefined && (
            <Fact label="Waits for">
              <Waits steps={steps} now={now} />
            </Fact>
          )}
          {start?.parent && (
            <Fact label="Parent">
              <RunLink topic={topic} run={start.parent.key} />
            </Fact>
          )}
          <Fact label="In the log">
            <Link to={topicRoute(topic, "messages", { key: run })}>Its messages</Link>
          </Fact>
        </dl>
      </section>
      <Timeline topic={topic} rows={rows} hasEnded={end !== undefined} now={now} />
    </>
  );
}
