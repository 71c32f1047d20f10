/** Where one message stands with every group. */
import type { VNode } from "preact";
import type { DeliveryState, DeliveryStatus } from "../../../../mod.ts";
import { stringifyExact } from "../../../util/json-digits.ts";
import type { Wire } from "../api.ts";
import { firstLine, number } from "../format.ts";
import { groupBy } from "../group-by.ts";
import type { Inspected } from "../inspected.ts";
import { topicRoute } from "../route.ts";
import { useScope, useScopeForAllGroups, useSession } from "../session.ts";
import { AskButton } from "./actions.tsx";
import { Badge, Link, Time, type Tone } from "./basics.tsx";
import { cancelQuestion, groupCancelQuestion, isOwed } from "./cancel.tsx";
import { Text } from "./text.tsx";

/** With more groups than this, a line counts them by state. */
const NAMED_GROUPS = 3;

const STATE_TONES: Record<DeliveryState, Tone | undefined> = {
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

export const STATES_LINE = { title: "Groups", of: states };

function states({ groups }: Inspected): VNode {
  const labels = groups.length <= NAMED_GROUPS
    ? groups.map(({ group, state }) => ({ state, who: group, what: `: ${state}` }))
    : [...groupBy(groups, ({ state }) => state)].map(([state, all]) => ({
      state,
      who: number(all.length),
      what: ` ${state}`,
    }));
  return (
    <span class="badges states">
      {labels.map(({ state, who, what }) => (
        <Badge key={who + what} tone={STATE_TONES[state]}>
          <span>{who}</span>
          {what}
        </Badge>
      ))}
    </span>
  );
}

export function Story({ topic, message }: { topic: string; message: Inspected }): VNode {
  const { api } = useSession();
  const mayCancel = useScopeForAllGroups("produce");
  const { id, pending, deliverAt, groups } = message;
  return (
    <section class="text" aria-label={`Where message ${id} stands`}>
      <h3>Where it stands</h3>
      {pending && (
        <div class="row">
          <span>
            It is due at <Time at={deliverAt!} />.
          </span>
          {mayCancel && (
            <AskButton tone="danger" question={() => cancelQuestion(api, topic, message)}>Cancel message</AskButton>
          )}
        </div>
      )}
      <ul class="story">
        {groups.length === 0 && <li class="muted">There is no group to receive it.</li>}
        {groups.map((status) => <Status key={status.group} topic={topic} id={id} status={status} />)}
      </ul>
    </section>
  );
}

function Status({ topic, id, status }: { topic: string; id: number; status: Wire<DeliveryStatus> }): VNode {
  const { api, route } = useSession();
  const mayCancel = useScope("admin");
  const { group, state, description, until, attempts, progress, result } = status;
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
        {progress !== undefined && <Text title="Progress" text={stringifyExact(progress, 2)} />}
        {result !== undefined && <Text title="Result" text={stringifyExact(result, 2)} />}
        {mayCancel && isOwed(status) && (
          <AskButton
            tone="danger"
            question={() => groupCancelQuestion(api, topic, id, group)}
          >
            Cancel for {group}
          </AskButton>
        )}
      </div>
    </li>
  );
}
