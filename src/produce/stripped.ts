/**
 * Finds the fields that a schema strips. Its input is what gets stored, because consumers run the schema again, and a
 * Standard Schema does not say which fields it knows. So this tries it out.
 */
import { type MessageType, validateThen } from "../model/message-type.ts";
import { inspectJson } from "../util/json.ts";
import { collectValues } from "../util/values.ts";

type Fields = Record<string, unknown>;

function isContainer(value: unknown): value is Fields {
  return typeof value === "object" && value !== null;
}

/** Whether the output lacks a field of the input: one that was stripped, renamed or transformed. It can delete them. */
export function lacksFields(input: unknown, output: unknown, deletes?: boolean): boolean {
  let lacks = false;
  if (input === output || !isContainer(input)) return lacks;
  const fields: Fields = Object(output);
  if (Array.isArray(input)) return input.filter((item, index) => lacksFields(item, fields[index], deletes)).length > 0;
  for (const name in input) {
    if (input[name] === fields[name] || !Object.hasOwn(input, name)) continue;
    const isKept = Object.hasOwn(fields, name) && fields[name] !== undefined;
    if (!isKept && deletes) delete input[name];
    if (!isKept || lacksFields(input[name], fields[name], deletes)) lacks = true;
  }
  return lacks;
}

/** Gives `store` the payload without its stripped fields. `copy` parses it anew, and `output` is the schema's. */
export function withoutStripped<Stored>(
  type: MessageType,
  copy: () => unknown,
  output: unknown,
  store: (payload: unknown) => Stored,
): Stored | Promise<Stored> {
  const pruned = copy();
  lacksFields(pruned, output, true);
  // A schema may change what it is given.
  const stored = store(pruned);
  return validateThen(type, pruned, (result) => {
    if (result.problem === undefined && isSame(result.value, output)) return stored;
    // The schema needs some of them, or its outputs cannot be compared. So only the fields that it never reads go.
    const [watched, kept] = [copy(), copy()];
    const unread = new Map<Fields, Set<string>>();
    watchReads(watched, kept as Fields, unread);
    return validateThen(type, watched, (result) => {
      if (result.problem !== undefined) return store(kept);
      // What the output holds of the input counts as read.
      collectValues(result.value, new Set());
      for (const [holder, names] of unread) for (const name of names) delete holder[name];
      return store(kept);
    });
  });
}

/** At an object's first read, its `twin` enters `unread`. One that the schema passes on whole is therefore left alone. */
function watchReads(value: unknown, twin: Fields, unread: Map<Fields, Set<string>>): void {
  if (!isContainer(value)) return;
  const names = new Set(Object.keys(value));
  for (const name of names) {
    const field = value[name];
    watchReads(field, twin[name] as Fields, unread);
    if (Array.isArray(value)) continue;
    Object.defineProperty(value, name, { get: () => (names.delete(name), unread.set(twin, names), field), set() {} });
  }
}

/** False unless both are plain JSON. An instance of a class may differ in its private fields. */
function isSame(a: unknown, b: unknown): boolean {
  try {
    return inspectJson([a, b]) && JSON.stringify(a) === JSON.stringify(b);
  } catch {
    return false;
  }
}
