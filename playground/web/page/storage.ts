/** The browser's storage, which throws when it is full or turned off. What it refuses lasts until a reload. */

type Area = "localStorage" | "sessionStorage";

const refused: Record<Area, Map<string, string>> = { localStorage: new Map(), sessionStorage: new Map() };

export function storedItem(area: Area, name: string): string | undefined {
  return refused[area].get(name) ?? ifAllowed(() => globalThis[area].getItem(name)) ?? undefined;
}

export function storedNames(area: Area): string[] {
  return [...new Set([...refusedNames(area), ...ifAllowed(() => Object.keys(globalThis[area])) ?? []])];
}

export function refusedNames(area: Area): string[] {
  return [...refused[area].keys()];
}

/** `undefined` removes the item. */
export function storeItem(area: Area, name: string, value: string | undefined): void {
  refused[area].delete(name);
  try {
    if (value === undefined) globalThis[area].removeItem(name);
    else globalThis[area].setItem(name, value);
  } catch {
    if (value !== undefined) refused[area].set(name, value);
  }
}

function ifAllowed<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
