/**
 * Tells what a value is without `instanceof`, which fails for one from another realm (Jest's sandbox, `node:vm`, an
 * iframe) or from another copy of this package.
 */

/** The built-in tag: "Date", "Map", "Object". */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function isDate(value: unknown): value is Date {
  return typeof value === "object" && kindOf(value) === "Date";
}

/** `instanceof` is for errors with a tag of their own, and those that were not made by `Error`'s constructor. */
export function isError(value: unknown): value is Error {
  return value instanceof Error || ["Error", "DOMException"].includes(kindOf(value));
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === "function";
}

/**
 * Makes `instanceof` this class accept the same class's errors from any copy of the package. `hasFields` checks what
 * the library will read from one.
 */
export function brand(
  errorClass: { prototype: Error },
  name: string,
  hasFields: (error: Record<string, unknown>) => boolean = () => true,
): void {
  const mark = Symbol.for(`pgtopic.${name}`);
  Object.defineProperty(errorClass.prototype, mark, { value: true });
  Object.defineProperty(errorClass, Symbol.hasInstance, {
    value(this: unknown, value: unknown): boolean {
      if (Function.prototype[Symbol.hasInstance].call(this, value)) return true;
      // A user's subclass inherits this method, and must match only its own instances.
      if (this !== errorClass || !isError(value)) return false;
      return mark in value && hasFields({ ...value });
    },
  });
}
