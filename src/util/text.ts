// In a Unicode pattern a surrogate pair is one character, so this class matches only lone surrogates.
const UNSTORABLE = /[\0\ud800-\udfff]/u;

/** Postgres `text` cannot hold NUL, and UTF-8 cannot hold a lone surrogate. */
export function isStorableText(text: string): boolean {
  return !UNSTORABLE.test(text);
}

/** Writes what `text` cannot hold as a visible escape. */
export function toStorableText(text: string): string {
  return text.replace(new RegExp(UNSTORABLE, "gu"), (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * Whether the text takes more than `maxBytes` in UTF-8. Encodes it only when its length does not settle the question.
 */
export function exceedsBytes(text: string, maxBytes: number): boolean {
  if (text.length * 3 <= maxBytes) return false;
  return text.length > maxBytes || new TextEncoder().encode(text).length > maxBytes;
}

/** As in "1 row" and "2 rows". */
export function counted(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** A user's text, made safe to stand in a one-line message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 300 ? `${text.slice(0, 300)}…` : text);
}
