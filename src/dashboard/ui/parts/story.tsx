/** Where one message stands with every group. */
import type { VNode } from "preact";
import type { DeliveryState, DeliveryStatus, InspectedMessage } from "../../../../mod.ts";
import { type Api, path, query, type Wire } from "../api.ts";
import { firstLine, localTime, number } from "../format.ts";
import type { Question } from "../question.ts";
import { topicRoute } from "../route.ts";
import { type Query, useQuery, useScope, useSession } from "../session.ts";
import { AskButton } from "./actions.tsx";
import { Badge, Link, Loaded, Time, type Tone } from "./basics.tsx";

export type Inspected = Wire<InspectedMessage>;

export const STATE_TONES: Record<DeliveryState, Tone | undefined> = {
  unread: undefined,
  leased: "info",
  waiting: "info",
  retrying: "warn",
  dead: "bad",
  handled: "good",
  passed: undefined,
  skipped: undefined,
  cancelled: "warn",
  expired: "warn",
};

export function useInspected(topic: string, id: string | number, again: "poll" | "action"): Query<Inspected[]> {
  return useQuery(path`/topics/${topic}/inspect` + query({ id }), { again });
}

export function Story({ topic, id }: { topic: string; id: number }): VNode {
  const { api } = useSession();
  const mayCancel = useScope("produce");
  return (
    <Loaded query={useInspected(topic, id, "poll")}>
      {([message]) =>
        !message
          ? <p class="muted">Retention has removed it.</p>
          : (
            <section class="text" aria-label={`Where message ${id} stands`}>
              <h3>Where it stands</h3>
              {message.pending && (
                <div class="row">
                  <span>
                    It is due at <Time at={message.deliverAt!} />.
                  </span>
                  {mayCancel && (
                    <AskButton tone="danger" question={() => cancelQuestion(api, topic, message)}>
                      Cancel message
                    </AskButton>
                  )}
                </div>
              )}
              <ul class="story">
                {message.groups.length === 0 && <li class="muted">There is no group to receive it.</li>}
                {message.groups.map((status) => <Status key={status.group} topic={topic} id={id} status={status} />)}
              </ul>
            </section>
          )}
    </Loaded>
  );
}

function Status({ topic, id, status }: { topic: string; id: number; status: Wire<DeliveryStatus> }): VNode {
  const { route } = useSession();
  const { group, state, description, until, attempts } = status;
  const tab = state === "dead" ? "dead" : state === "retrying" ? "retries" : undefined;
  const isShown = route.view === "topic" && route.tab === tab && route.group === group;
  return (
    <li>
      <strong>{group}</strong>
      <span>
        <Badge tone={STATE_TONES[state]}>{state}</Badge>
      </span>
      <div>
        <p>
          {description} {until && (
            <>
              {state === "leased" ? "Lease ends" : "Due"}: <Time at={until} />.
            </>
          )}{" "}
          {tab && !isShown && (
            <Link to={topicRoute(topic, tab, { page: String(id - 1), open: String(id) }, group)}>Error and stack</Link>
          )}
        </p>
        {attempts.length > 0 && (
          <ol class="attempts" aria-label={`Attempts of ${group}`}>
            {attempts.map(({ attempt, outcome, error, recordedAt }, index) => (
              <li key={index}>
                <Time at={recordedAt} /> attempt {attempt}, {outcome}{" "}
                {error && <code class="error">{firstLine(error)}</code>}
              </li>
            ))}
          </ol>
        )}
      </div>
    </li>
  );
}

function cancelQuestion(api: Api, topic: string, { id, deliverAt }: Inspected): Question {
  return {
    title: `Cancel message ${number(id)}?`,
    verb: "Cancel message",
    destroys: true,
    body: (
      <p>This one message is due at {localTime(deliverAt!)}. No group will ever receive it, not even in a replay.</p>
    ),
    async act() {
      if (await api.send<number>("POST", path`/topics/${topic}/cancel`, { id })) {
        return `Cancelled message ${number(id)}.`;
      }
      throw new Error(`Message ${number(id)} has fallen due, or was cancelled already.`);
    },
  };
}
