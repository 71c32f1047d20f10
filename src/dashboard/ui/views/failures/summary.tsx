/** A group's failures by kind of error. Choosing one filters the list, and so the actions. */
import type { VNode } from "preact";
import type { ErrorKind } from "../../../../groups/error-kinds.ts";
import { query } from "../../api.ts";
import { clip, firstLine, number } from "../../format.ts";
import { Failure } from "../../parts/basics.tsx";
import { useParams, useQuery } from "../../session.ts";
import type { FailureFilter } from "./kinds.ts";

const SHOWN_KINDS = 8;

/** It counts under the other filters, so that a row's number is what choosing it lists. */
export function Summary(
  { listPath, filter: { errorKind, ...others } }: { listPath: string; filter: FailureFilter },
): VNode | null {
  const [, setParams] = useParams();
  const kindsPath = `${listPath}/kinds${query({ ...others, limit: SHOWN_KINDS + 1 })}`;
  const { data: kinds = [], error } = useQuery<ErrorKind[]>(kindsPath, { again: "poll" });
  if (kinds.length === 0) return error ? <Failure error={error} /> : null;

  function choose(kind: string): void {
    setParams({ errorKind: kind === errorKind ? undefined : kind, page: undefined, open: undefined });
  }

  return (
    <section class="card kinds" aria-label="By error">
      <h3>
        By error, over {query(others) ? "those that the filter matches" : "the whole group"}. Choose one to filter.
      </h3>
      {kinds.slice(0, SHOWN_KINDS).map(({ kind, count, example }) => (
        <button
          key={kind}
          type="button"
          aria-pressed={kind === errorKind}
          onClick={() => choose(kind)}
        >
          <strong>{number(count)}</strong>
          <span class="share" style={{ width: `${100 * count / kinds[0]!.count}%` }} />
          <span>
            <code>{count === 1 && example ? clip(example, 300) : kind}</code>
            {count > 1 && example && example !== kind && <small>such as {firstLine(example)}</small>}
          </span>
        </button>
      ))}
      {kinds.length > SHOWN_KINDS && <small>These are the commonest. Find others with the filter.</small>}
    </section>
  );
}
