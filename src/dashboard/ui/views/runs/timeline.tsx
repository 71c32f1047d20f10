/** A run's steps and events, each drawn on the run's span of time. The one in the link's `open` shows its values. */
import type { ComponentChildren, VNode } from "preact";
import { stringifyExact } from "../../../../util/json-digits.ts";
import { count, firstLine, number, roughly } from "../../format.ts";
import { Badge, Empty, Fact, Time, type Tone } from "../../parts/basics.tsx";
import { Text } from "../../parts/text.tsx";
import { Pager } from "../../parts/pager.tsx";
import { useParams } from "../../session.ts";
import { errorsOf, type EventRow, type Row, type StepRow } from "./events.ts";
import { Due, RunLink, signalOf, STATES } from "./parts.tsx";

const PAGE = 100;
/** Of one step, the latest. */
const SHOWN_ATTEMPTS = 50;

interface Frame {
  topic: string;
  hasEnded: boolean;
  now: number;
}

interface Span {
  from: number;
  to: number;
}

/** What a row says. */
interface Line {
  kind: string;
  name?: string;
  badge?: string | false;
  tone?: Tone | undefined;
  note?: ComponentChildren;
  value?: [title: string, value: unknown];
  stack?: string | undefined;
}

const timeOf = ({ messages }: Row, index: number): number => messages.at(index)!.createdAt.getTime();

export function Timeline({ rows, ...frame }: Frame & { rows: Row[] }): VNode {
  const [{ page, only }, setParams] = useParams();
  const last = rows.reduce((latest, row) => Math.max(latest, timeOf(row, -1)), frame.hasEnded ? 0 : frame.now);
  const span = { from: timeOf(rows[0]!, 0), to: last };
  const chosen = only ? rows.filter((row) => row.step?.state === "waiting" || errorsOf(row).length > 0) : rows;
  const first = Math.max(0, chosen.findIndex(({ id }) => id >= Number(page)));
  const shown = chosen.slice(first, first + PAGE);
  return (
    <>
      <div class="row">
        <h2 class="grow">Timeline</h2>
        <label class="choice">
          <input
            type="checkbox"
            checked={Boolean(only)}
            onChange={() => setParams({ only: only ? undefined : "trouble", page: undefined }, "replace")}
          />
          Only errors and unfinished steps
        </label>
      </div>
      {chosen.length > PAGE && (
        <Pager labels={["Earlier", "Later"]} next={chosen[first + PAGE]?.id}>
          {number(first + 1)} – {number(first + shown.length)} of {number(chosen.length)}
        </Pager>
      )}
      {shown.length === 0 ? <Empty title="No errors, and no unfinished steps" /> : (
        <div class="card timeline">
          <div class="axis" aria-hidden="true">
            <span>Start</span>
            <span>{frame.hasEnded ? "" : "Now, "}+{elapsed(span.to - span.from)}</span>
          </div>
          <ol aria-label="Timeline">
            {shown.map((row) => <Item key={row.id} row={row} span={span} {...frame} />)}
          </ol>
        </div>
      )}
      <small>A bar is a wait. A dot is the end of an attempt: when a step begins is not recorded.</small>
    </>
  );
}

function Item({ row, span, ...frame }: Frame & { row: Row; span: Span }): VNode {
  const [params, setParams] = useParams();
  const isOpen = params.open === String(row.id);
  const line = row.step ? stepLine(row, frame) : eventLine(row);
  const error = errorsOf(row).at(-1)?.error;
  const toggle = (): void => setParams({ open: isOpen ? undefined : String(row.id) }, "replace");
  return (
    <li>
      <div class="label">
        <div class="badges">
          <button type="button" aria-expanded={isOpen} onClick={toggle}>
            <span class={line.name === undefined ? undefined : "muted"}>{line.kind}</span> <strong>{line.name}</strong>
          </button>
          {line.badge && <Badge tone={line.tone}>{line.badge}</Badge>}
          {line.note && <small>{line.note}</small>}
        </div>
        {error !== undefined && <p class={row.step?.state === "done" ? "muted" : "error"}>{firstLine(String(error))}
        </p>}
      </div>
      <Track row={row} span={span} tone={line.tone} />
      {isOpen && <Opened row={row} line={line} />}
    </li>
  );
}

function stepLine(row: StepRow, { topic, hasEnded, now }: Frame): Line {
  const { step, child } = row;
  const { kind, state, attempts = 0, result } = step;
  const line = { kind: kind === "signal" ? "wait for" : kind, name: kind === "signal" ? signalOf(step) : step.name };
  const notes = [
    child !== undefined && <RunLink key="child" topic={topic} run={child} />,
    attempts > (state === "done" ? 1 : 0) && count(attempts, "attempt"),
    state !== "waiting" && kind !== "step" && `after ${elapsed(timeOf(row, -1) - timeOf(row, 0))}`,
    state === "waiting" && !hasEnded && step.until?.toJSON() && <Due key="due" step={step} now={now} />,
  ].filter(Boolean);
  const note = notes.length > 0 && notes.flatMap((each) => [" · ", each]).slice(1);
  if (state === "waiting" && hasEnded) return { ...line, note, badge: "unfinished" };
  // A signal with no payload gives null.
  if (state === "done" && kind === "signal" && result === undefined) return { ...line, note, badge: "timed out" };
  return { ...line, note, badge: state, tone: STATES[state].tone, value: ["Result", result] };
}

function eventLine({ messages: [{ name, payload }], isUntaken }: EventRow): Line {
  switch (name) {
    case "started":
      return { kind: "Started", value: ["Input", payload.input] };
    case "signal":
      return {
        kind: "signal",
        name: payload.signal,
        badge: isUntaken && "not taken",
        tone: "info",
        value: ["Payload", payload.value],
      };
    case "retry":
      return { kind: "Retried", tone: "info" };
    case "ended": {
      const { state, result, stack } = payload;
      return { kind: "Ended", badge: state, tone: STATES[state]?.tone, value: ["Result", result], stack };
    }
  }
}

function Track({ row, span: { from, to }, tone }: { row: Row; span: Span; tone: Tone | undefined }): VNode {
  const place = (at: number): number => 100 * (at - from) / Math.max(1, to - from);
  const [start, end] = [timeOf(row, 0), row.step?.state === "waiting" ? to : timeOf(row, -1)];
  const isWait = row.step !== undefined && row.step.kind !== "step";
  return (
    <div class="track" data-tone={tone} aria-hidden="true">
      <span class={isWait ? "wait" : "gap"} style={{ left: `${place(start)}%`, right: `${100 - place(end)}%` }} />
      {!isWait && row.messages.slice(-SHOWN_ATTEMPTS).map(({ id, name, createdAt }) => (
        <i
          key={id}
          data-tone={name === "attempt" ? "bad" : undefined}
          style={{ left: `${place(createdAt.getTime())}%` }}
        />
      ))}
    </div>
  );
}

function Opened({ row, line: { value: [title, value] = ["", undefined], stack } }: { row: Row; line: Line }): VNode {
  const errors = errorsOf(row);
  const log = errors.slice(-SHOWN_ATTEMPTS).map(({ at, error }) => `${at.toJSON()}  ${error}`).join("\n");
  const until = row.step?.until?.toJSON();
  return (
    <div class="opened">
      <dl class="facts">
        <Fact label="Recorded, UTC">{row.messages[0].createdAt.toJSON()}</Fact>
        {row.messages.length > 1 && <Fact label="Last changed, UTC">{row.messages.at(-1)!.createdAt.toJSON()}</Fact>}
        {until && (
          <Fact label="Due">
            <Time at={until} />
          </Fact>
        )}
      </dl>
      {log && (
        <Text title={errors.length > SHOWN_ATTEMPTS ? `The last ${SHOWN_ATTEMPTS} errors` : "Errors"} text={log} />
      )}
      {stack && <Text title="Stack" text={stack} />}
      {value !== undefined && <Text title={title} text={stringifyExact(value, 2)} />}
    </div>
  );
}

function elapsed(ms: number): string {
  return ms < 1500 ? `${number(ms)} ms` : roughly(ms);
}
