/** A line for each transaction, with its locks from left to right, so that a shared order shows as columns. */
import type { VNode } from "preact";
import type { Locker } from "./frame.ts";

export function Locks({ lockers }: { lockers: Locker[] }): VNode {
  const names = [...new Set(lockers.flatMap(({ locks }) => locks.map(({ name }) => name)))].sort();
  return (
    <section class="locks" aria-label="Advisory locks">
      <h2>
        Advisory locks <code>pg_locks</code>
      </h2>
      {lockers.map((locker) => (
        <div key={locker.connection} class={locker.outcome ? "locker released" : "locker"}>
          <b class="who">{locker.connection}</b>
          {locker.locks.map(({ key, name, granted }, place) => (
            <p key={key} class={`held name${names.indexOf(name) % 2} ${granted ? "" : "wanted"}`}>
              <small>{place + 1}.</small> {granted
                ? (
                  <svg viewBox="0 0 12 12" role="img" aria-label="granted">
                    <path d="M2 5h1V4a3 3 0 016 0v1h1v6H2zm2.4 0h3.2V4a1.6 1.6 0 00-3.2 0z" fill-rule="evenodd" />
                  </svg>
                )
                : <small>wants</small>} {name}
            </p>
          ))}
          <State locker={locker} all={lockers} />
        </div>
      ))}
    </section>
  );
}

function State({ locker, all }: { locker: Locker; all: Locker[] }): VNode {
  const blockerOf = (each: Locker | undefined): Locker | undefined => {
    const name = each?.locks.find(({ granted }) => !granted)?.blocker;
    return each?.outcome ? undefined : all.find(({ connection }) => connection === name);
  };
  const waitedFor = locker.locks.findLast(({ blocker }) => blocker)?.blocker;
  const blocker = blockerOf(locker);

  if (locker.outcome === "deadlocked") return <p class="state deadlock">aborted by the deadlock</p>;
  if (locker.outcome) return <p class="state">{waitedFor && `waited for ${waitedFor}, `}{locker.outcome}</p>;
  if (blockerOf(blocker) === locker) return <p class="state deadlock">waits for {waitedFor}: deadlock</p>;
  if (locker.locks.every(({ granted }) => granted)) return <p class="state">holds</p>;
  return <p class="state">waits{waitedFor && ` for ${waitedFor}`}</p>;
}
