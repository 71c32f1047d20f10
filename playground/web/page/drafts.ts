/**
 * The reader's versions of a source, kept in this browser. Storage has no locks, so a tab writes only to a draft that it
 * has just begun, and no tab can overwrite another's work.
 */
import { refusedNames, storedItem, storedNames, storeItem } from "./storage.ts";

const PREFIX = "pgtopic:";

/** Whether leaving the page would lose a draft. */
export function hasUnsavedDraft(): boolean {
  return refusedNames("localStorage").some((name) => name.startsWith(PREFIX));
}

export interface Draft {
  /** Its name in storage. */
  name: string;
  source: string;
  /** Unknown for the one draft that releases before 0.3.0 kept. */
  begunMs: number | undefined;
}

export class Drafts {
  /** What the editor shows. */
  source: string;

  readonly #original: string;
  readonly #prefix: string;
  /** The item that names the draft to open: this tab's last one, or else that of any tab. */
  readonly #bookmark: string;
  /** The draft that edits go to. Without one, the next edit begins another. */
  #writing: string | undefined;

  constructor(key: string, original: string) {
    this.#original = original;
    this.#prefix = PREFIX + key;
    this.#bookmark = `pgtopic-open:${key}`;
    const name = storedItem("sessionStorage", this.#bookmark) ?? storedItem("localStorage", this.#bookmark);
    this.source = storedItem("localStorage", name ?? this.#prefix) ?? original;
  }

  /** Those of every tab, the newest first. */
  list(): Draft[] {
    return storedNames("localStorage").filter((name) => this.#isDraft(name)).sort().reverse()
      .flatMap((name) => {
        const source = storedItem("localStorage", name);
        return source === undefined ? [] : [{ name, source, begunMs: Number(name.split("@")[1]) || undefined }];
      });
  }

  /** False while the browser refuses to store one of them. */
  get saved(): boolean {
    return !refusedNames("localStorage").some((name) => this.#isDraft(name));
  }

  edit(source: string): void {
    if (source === this.source) return;
    if (source === this.#original) {
      if (this.#writing) storeItem("localStorage", this.#writing, undefined);
      return this.#show(undefined);
    }
    this.source = source;
    this.#writing ??= this.#newName();
    storeItem("localStorage", this.#writing, source);
    this.#remember(this.#writing);
  }

  /** Shows a draft, or the original. The draft that was shown stays in the list. */
  open(draft: Draft | undefined): void {
    // Another tab may have changed or deleted it since it was opened here.
    const isKept = this.source === this.#original || this.list().some(({ source }) => source === this.source);
    if (!isKept) storeItem("localStorage", this.#newName(), this.source);
    this.#show(draft);
  }

  delete({ name, source }: Draft): void {
    if (source === this.source) this.#show(undefined);
    storeItem("localStorage", name, undefined);
  }

  #show(draft: Draft | undefined): void {
    this.source = draft?.source ?? this.#original;
    this.#writing = undefined;
    this.#remember(draft?.name ?? "");
  }

  #newName(): string {
    return `${this.#prefix}@${Date.now()}@${Math.random().toString(36).slice(2)}`;
  }

  #isDraft(name: string): boolean {
    return name.split("@")[0] === this.#prefix;
  }

  #remember(name: string): void {
    storeItem("sessionStorage", this.#bookmark, name);
    storeItem("localStorage", this.#bookmark, name);
  }
}
