/** The small pieces that every view is made of. */
import type { ComponentChildren, VNode } from "preact";
import { ApiError } from "../api.ts";
import { localTime, number, roughly } from "../format.ts";
import { type Route, toHash } from "../route.ts";
import { type Query, useSession } from "../session.ts";

export type Tone = "good" | "warn" | "bad" | "info";

interface Parent {
  children: ComponentChildren;
}

export function Link({ to, current, children }: Parent & { to: Route; current?: boolean }): VNode {
  return <a href={toHash(to, useSession().under)} aria-current={current ? "page" : undefined}>{children}</a>;
}

export function Badge({ tone, children }: Parent & { tone?: Tone }): VNode {
  return <span class="badge" data-tone={tone}>{children}</span>;
}

export function Version({ name, version }: { name: string | null; version: number }): VNode {
  return (
    <span class="badge version" data-hue={version % 4} title={name === null ? undefined : `${name} v${version}`}>
      {name !== null && <span class="name">{`${name} `}</span>}v{version}
    </span>
  );
}

/** Zero is dimmed, so that the counts that matter stand out. */
export function Count({ value, tone }: { value: number; tone?: Tone }): VNode {
  return <span class={value === 0 ? "muted" : "count"} data-tone={value === 0 ? undefined : tone}>{number(value)}
  </span>;
}

export function Time({ at }: { at: string }): VNode {
  return <time dateTime={at} title={at}>{localTime(at)}</time>;
}

/** `now` is as old as the last poll. */
const JUST_NOW_MS = 3000;

/** Measured against the database's clock, which the browser's may be far from. */
export function Relative({ at, now }: { at: string; now: number }): VNode {
  const ahead = Date.parse(at) - now;
  const text = Math.abs(ahead) < JUST_NOW_MS
    ? "now"
    : ahead > 0
    ? `in ${roughly(ahead)}`
    : `${roughly(Math.abs(ahead))} ago`;
  return <time dateTime={at} title={localTime(at)}>{text}</time>;
}

export function Fact({ label, children }: Parent & { label: string }): VNode {
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function Field({ label, hint, children }: Parent & { label: string; hint?: string }): VNode {
  return (
    <label class="field">
      <span>{label} {hint && <small>{hint}</small>}</span>
      {children}
    </label>
  );
}

export function Empty({ title, children }: Partial<Parent> & { title: string }): VNode {
  return (
    <div class="card empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Notice({ tone, title, children }: Partial<Parent> & { tone: Tone; title: string }): VNode {
  return (
    <div class="notice" data-tone={tone}>
      <div>
        <strong>{title}</strong>
        {children}
      </div>
    </div>
  );
}

export function Failure({ error, children }: Partial<Parent> & { error: Error }): VNode {
  return (
    <div class="notice" data-tone="bad" role="alert">
      <div>
        <strong>{error.message}</strong>
        {error instanceof ApiError && error.hint && <p>{error.hint}</p>}
        {children}
      </div>
    </div>
  );
}

/** What was last loaded stays in view under an error, because old figures beat none in an incident. */
export function Loaded<Data>(
  { query, waiting = "Loading…", children }: {
    query: Query<Data>;
    waiting?: string;
    children: (data: Data) => ComponentChildren;
  },
): VNode {
  const { data, error } = query;
  return (
    <>
      {error && <Failure error={error} />}
      {data !== undefined ? children(data) : !error && <p class="loading" role="status">{waiting}</p>}
    </>
  );
}

export interface Column<Row> {
  title: string;
  cell(row: Row): ComponentChildren;
  /** `number` aligns right, `wide` takes the room that is left, and `actions` has no visible title. */
  kind?: "number" | "wide" | "actions";
}

/** The first column names its row. In a narrow space each row becomes a card, with the titles beside the cells. */
export function Table<Row>(
  { label, rows, keyOf, columns }: {
    label: string;
    rows: readonly Row[];
    keyOf(row: Row): string | number;
    columns: Column<Row>[];
  },
): VNode {
  return (
    <div class="card table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" class={kind}>
                <span class={kind === "actions" ? "unseen" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, kind, cell }, index) =>
                index === 0
                  ? <th key={title} scope="row" class={kind}>{cell(row)}</th>
                  : <td key={title} class={kind} data-title={title}>{cell(row)}</td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Brand(): VNode {
  return (
    <span class="brand">
      <i class="committed" />
      <i class="flight" />
      <i class="unread" />pgtopic
    </span>
  );
}
