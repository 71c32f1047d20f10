/** The scenarios as text, and the reader's changes to them. */
export interface Listed {
  number: string;
  /** Its name in playground/scenarios/. */
  file: string;
  title: string;
  summary: string;
  source: string;
}

/** Set by the build. */
declare const SCENARIOS: Listed[];

export const catalog: readonly Listed[] = SCENARIOS;

/** A link is `#04`. Anything else gives the first scenario. */
export function linkedScenario(): Listed {
  return catalog.find(({ number }) => `#${number}` === location.hash) ?? catalog[0]!;
}

const edits = new Map<string, string>();

/** Edits last as long as the tab. Where storage is refused, they last until a reload. */
export function sourceOf({ file, source }: Listed): string {
  try {
    return edits.get(file) ?? sessionStorage.getItem(`pgtopic:${file}`) ?? source;
  } catch {
    return source;
  }
}

export function saveSource({ file, source }: Listed, edited: string): void {
  edits.set(file, edited);
  try {
    if (edited === source) sessionStorage.removeItem(`pgtopic:${file}`);
    else sessionStorage.setItem(`pgtopic:${file}`, edited);
  } catch {
    // The edit is still in memory.
  }
}
