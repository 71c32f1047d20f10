/** The scenarios by subject: links beside the page, or a menu above it on a narrow screen. */
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { sections } from "./catalog.ts";

export function ScenarioList({ current }: { current: string }): VNode {
  const nav = useRef<HTMLElement>(null);
  // Not `scrollIntoView`, which also moves the place from which the Tab key starts.
  useEffect(() => {
    const link = nav.current!.querySelector("[aria-current]")?.getBoundingClientRect();
    if (link && (link.top < 0 || link.bottom > innerHeight)) nav.current!.scrollTop += link.top - innerHeight / 2;
  }, [current]);

  return (
    <nav aria-label="Scenarios" ref={nav}>
      <button type="button" class="skip button" onClick={() => document.querySelector("h1")!.focus()}>
        Skip to the scenario
      </button>
      <p class="brand">
        <img src="icon.svg" alt="" width={22} height={22} /> <b>pgtopic</b> <span>playground</span>
      </p>
      <select aria-label="Scenario" value={current} onChange={(event) => location.hash = event.currentTarget.value}>
        {current === "" && <option value="" disabled>Choose a scenario</option>}
        {sections.map(({ title, scenarios }) => (
          <optgroup key={title} label={title}>
            {scenarios.map(({ id, title }) => <option key={id} value={id}>{id} {title}</option>)}
          </optgroup>
        ))}
      </select>
      {sections.map(({ title, scenarios }) => (
        <section key={title}>
          <h2>{title}</h2>
          <ol aria-label={title}>
            {scenarios.map(({ id, title }) => (
              <li key={id}>
                <a href={`#${id}`} aria-current={id === current ? "page" : undefined}>
                  <span>{id}</span> {title}
                </a>
              </li>
            ))}
          </ol>
        </section>
      ))}
    </nav>
  );
}
