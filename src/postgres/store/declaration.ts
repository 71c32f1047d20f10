/** How a group's declaration is stored. Its text is compared with the one on the cursor, so its form cannot change. */
import type { Declaration } from "../../model/lease.ts";
import type { TypeId } from "../../model/message-type.ts";

/** The cursor's columns: the versions that have no name, and each name's versions. */
export interface StoredTypes {
  versions: number[];
  types: Record<string, number[]> | "any" | null;
}

export function toStoredTypes(types: Declaration["types"]): StoredTypes {
  if (types === "any") return { versions: [], types };
  const byName = new Map<string | null, number[]>();
  for (const { name, version } of types) byName.set(name, [...byName.get(name) ?? [], version]);
  const versions = byName.get(null) ?? [];
  byName.delete(null);
  return { versions, types: byName.size > 0 ? Object.fromEntries(byName) : null };
}

export function fromStoredTypes({ versions, types }: StoredTypes): Declaration["types"] {
  if (types === "any") return types;
  const named = Object.entries(types ?? {}).sort(([a], [b]) => a < b ? -1 : 1);
  return [[null, versions] as const, ...named].flatMap(([name, listed]) =>
    listed.map((version) => ({ name, version }))
  );
}

export function lists({ versions, types }: StoredTypes, { name, version }: TypeId): boolean {
  if (types === "any") return true;
  return name === null
    ? versions.includes(version)
    : !!types && Object.hasOwn(types, name) && types[name]!.includes(version);
}

const texts = new WeakMap<Declaration, string>();

/** Every claim sends it, so it is built once. */
export function declarationText(declaration: Declaration): string {
  if (!texts.has(declaration)) {
    const { versions, types } = toStoredTypes(declaration.types);
    texts.set(declaration, JSON.stringify({ versions, bindings: declaration.bindings, types: types ?? undefined }));
  }
  return texts.get(declaration)!;
}
