/** A group's place on the log, and its lag over time. */
import type { VNode } from "preact";
import { compact, number, roughly } from "../format.ts";
import type { GroupState, TopicState } from "../snapshot.ts";
import type { Sample } from "../trend.ts";

/**
 * The log from its first id to its last, cut at the group's two cursors. The middle part starts at the oldest message
 * that is still open, so it also spans later ones that are settled.
 */
export function LogBar({ topic, group }: { topic: TopicState; group: GroupState }): VNode {
  const start = Math.max(0, (topic.firstId ?? 1) - 1);
  const end = topic.lastId ?? 0;
  const onLog = (id: number): number => Math.min(end, Math.max(start, id));
  const [committed, claimed] = [onLog(group.committed), onLog(group.claimed)];
  const parts = [
    { kind: "committed", label: "Committed", from: start, to: committed },
    { kind: "flight", label: "In flight", from: committed, to: claimed },
    { kind: "unread", label: "Unread", from: claimed, to: end },
  ];
  return (
    <figure class="log">
      <div class="bar" aria-hidden="true">
        {parts.filter(({ from, to }) => to > from).map(({ kind, from, to }) => (
          <span key={kind} class={kind} style={{ flexGrow: 1000 * (to - from) / (end - start) }} />
        ))}
      </div>
      <dl class="legend">
        {parts.map(({ kind, label, from, to }) => (
          <div key={kind}>
            <dt>
              <i class={kind} />
              {label}
            </dt>
            <dd>{kind === "flight" && to - from > Math.max(1, group.inFlight) && "among "}{idRange(from + 1, to)}</dd>
          </div>
        ))}
      </dl>
    </figure>
  );
}

function idRange(first: number, last: number): string {
  if (last < first) return "none";
  return first === last ? `id ${number(first)}` : `ids ${number(first)} – ${number(last)}`;
}

/** Its floor is zero, so that a small change in a large lag looks small. */
export function Sparkline({ series }: { series: readonly Sample[] }): VNode {
  const points = series.length === 1 ? [series[0]!, { ...series[0]!, at: series[0]!.at + 1 }] : series;
  const start = points[0]?.at ?? 0;
  const span = (points.at(-1)?.at ?? 0) - start;
  const top = Math.max(1, ...points.map(({ value }) => value));
  const line = points.map(({ at, value }) => `${100 * (at - start) / span},${97 - 92 * value / top}`).join(" ");
  return (
    <svg class="spark" viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
      <polygon points={`0,100 ${line} 100,100`} />
      <polyline points={line} />
    </svg>
  );
}

export function LagChart({ series }: { series: readonly Sample[] }): VNode {
  const span = series.at(-1)!.at - series[0]!.at;
  return (
    <figure class="chart">
      <Sparkline series={series} />
      <figcaption>
        <span>{span < 1000 ? "Lag, from now on" : `Lag, last ${roughly(span)}`}</span>
        <span>peak {compact(Math.max(...series.map(({ value }) => value)))}</span>
      </figcaption>
    </figure>
  );
}
