/** Reads all of a value, which may contain itself, and adds its texts and numbers to `values`. */
export function collectValues(value: unknown, values: Set<string>, seen: Set<unknown> = new Set()): void {
  if (typeof value === "object" && value !== null) {
    if (seen.has(value)) return;
    seen.add(value);
    const children = Symbol.iterator in value ? value as Iterable<unknown> : Object.values(value);
    for (const child of children) collectValues(child, values, seen);
    if ("toJSON" in value && typeof value.toJSON === "function") collectValues(value.toJSON(), values, seen);
  } else if (["string", "number", "bigint"].includes(typeof value) && value !== "") {
    values.add(String(value));
  }
}
