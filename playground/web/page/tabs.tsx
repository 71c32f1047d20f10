import type { VNode } from "preact";

interface Props<Id extends string> {
  label: string;
  /** Each tab's title, by the id of its panel. */
  tabs: Record<Id, string>;
  selected: Id;
  onSelect(id: NoInfer<Id>): void;
}

/** One stop for the Tab key. The arrow keys move within it. */
export function Tabs<Id extends string>({ label, tabs, selected, onSelect }: Props<Id>): VNode {
  const ids = Object.keys(tabs) as Id[];

  function onKeyDown(event: KeyboardEvent): void {
    const at = ids.indexOf(selected);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % ids.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    onSelect(ids.at(to)!);
    document.getElementById(`${ids.at(to)}-tab`)!.focus();
  }

  return (
    <div class="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
      {ids.map((id) => (
        <button
          key={id}
          id={`${id}-tab`}
          type="button"
          role="tab"
          aria-controls={id}
          aria-selected={id === selected}
          tabIndex={id === selected ? 0 : -1}
          onClick={() => onSelect(id)}
        >
          {tabs[id]}
        </button>
      ))}
    </div>
  );
}

/** The attributes of a tab's panel. */
export function panel(
  id: string,
  selected: string,
): { id: string; role: "tabpanel"; "aria-labelledby": string; hidden: boolean } {
  return { id, role: "tabpanel", "aria-labelledby": `${id}-tab`, hidden: id !== selected };
}
