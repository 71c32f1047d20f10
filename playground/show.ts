/** Writes values as text, so that a check can both compare and show them. */

export const UNAWAITED = "[a promise: add await]";

type Reader = readonly [type: abstract new (...args: never) => unknown, read: (value: never, show: Show) => string];
type Show = (value: unknown) => string;

const unordered = (items: Iterable<unknown>, show: Show): string => `[${Array.from(items, show).sort().join(", ")}]`;

/** The built-in types that keep their contents outside their fields. */
const READERS: readonly Reader[] = [
  [Array, (items: unknown[], show) => `[${Array.from(items, show).join(", ")}]`],
  [Set, unordered],
  [Map, unordered],
  [Headers, unordered],
  [Date, (date: Date) => `(${date.toJSON()})`],
  [RegExp, (pattern: RegExp) => `(${pattern})`],
  [URL, (url: URL) => `(${url})`],
  [URLSearchParams, (params: URLSearchParams) => `(${params})`],
  [ArrayBuffer, (buffer: ArrayBuffer) => `[${new Uint8Array(buffer).join(", ")}]`],
  [Error, ({ message, cause, errors }: AggregateError, show) => {
    return `(${[message, cause, errors].filter((part) => part !== undefined).map(show).join(", ")})`;
  }],
];

/**
 * Writes a value on one line. What cannot be read whole, such as a function, a Response or an object with private
 * fields, is numbered in `identities`. So values that are shown with one such map are equal only if their texts are.
 */
export function show(value: unknown, identities = new Map<unknown, number>(), ancestors: unknown[] = []): string {
  const inner: Show = (item) => show(item, identities, [...ancestors, value]);
  function byIdentity(name: string): string {
    if (!identities.has(value)) identities.set(value, identities.size + 1);
    return `[${name} #${identities.get(value)}, equal only to itself]`;
  }

  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "symbol") return byIdentity(String(value));
  if (typeof value === "function") return byIdentity(`function ${value.name}`.trim());
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (ancestors.includes(value)) return `[circular, ${ancestors.length - ancestors.indexOf(value)} up]`;
  if (value instanceof Promise) return UNAWAITED;

  const prototype = Object.getPrototypeOf(value);
  if (prototype === null || prototype === Object.prototype) return fields(value, keysOf(value), inner) || "{}";
  const name = value instanceof Error ? value.name : prototype.constructor?.name || tagOf(value);
  if (ArrayBuffer.isView(value) && "length" in value) return `${name}${inner(Array.from(value as Uint8Array))}`;

  const [type, read] = READERS.find(([type]) => value instanceof type) ?? [Object];
  if (!read) {
    const text = tagOf(value) === "Object" && fields(value, keysOf(value), inner);
    return text && !hidesState(prototype, type) ? `${name} ${text}` : byIdentity(name);
  }
  // A driver's rows are a subclass of Array, and still equal a plain one.
  const isArray = Array.isArray(value);
  return [
    `${isArray ? "" : name}${read(value as never, inner)}`,
    fields(value, Object.keys(value).filter((key) => !isArray || !/^\d+$/.test(key)), inner),
    hidesState(prototype, type) && byIdentity(name),
  ].filter(Boolean).join(" ");
}

/** Without hidden symbols, under which libraries keep their notes on a value. */
function keysOf(value: object): (string | symbol)[] {
  return Reflect.ownKeys(value)
    .filter((key) => typeof key === "string" || Object.prototype.propertyIsEnumerable.call(value, key));
}

/** Sorted, and empty if there are none. */
function fields(value: object, keys: readonly (string | symbol)[], show: Show): string {
  const label = (key: string | symbol): string =>
    typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key) ? key : show(key);
  const texts = keys.toSorted((a, b) => String(a) < String(b) ? -1 : 1)
    .map((key) => `${label(key)}: ${show(Reflect.get(value, key))}`);
  return texts.length > 0 ? `{ ${texts.join(", ")} }` : "";
}

/** Whether anything between this prototype and `base` is no class, or has getters or private fields. */
function hidesState(prototype: object | null, base: { prototype: unknown }): boolean {
  if (prototype === null || prototype === base.prototype) return false;
  return !Object.hasOwn(prototype, "constructor") || /\.#[\w$]/.test(String(prototype.constructor)) ||
    Object.values(Object.getOwnPropertyDescriptors(prototype)).some(({ get }) => get) ||
    hidesState(Object.getPrototypeOf(prototype), base);
}

function tagOf(value: object): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}
