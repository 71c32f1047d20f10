/** `JSON.parse`, with errors that name the line, and without its silent losses. */
import { parseExact } from "../json-digits.ts";
import { quote } from "../text.ts";
import { JsonError } from "./error.ts";
import type { JsonText } from "./split.ts";

const NAMES = /["{}:]/;
const MISTAKES = /"|(?<comma>,(?=\s*[}\]]))|(?<comment>\/[/*]|#)|(?<mark>['“”‘’])|(?<word>-?[A-Za-z_]\w*)|\d[\w.+-]*/;

/** Keeps the digits of long numbers. With `uniqueNames` it refuses a name twice in one object. */
export function parseJson(source: JsonText, { uniqueNames }: { uniqueNames: boolean }): unknown {
  let value: unknown;
  try {
    value = parseExact(source.text);
  } catch (error) {
    throw syntaxError(source, (error as SyntaxError).message);
  }
  if (uniqueNames && countNames(value) < source.names) refuseRepeatedNames(source);
  return value;
}

function countNames(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  const children = Object.values(value);
  return children.reduce((sum, child) => sum + countNames(child), Array.isArray(value) ? 0 : children.length);
}

function refuseRepeatedNames(source: JsonText): void {
  const names: Set<string>[] = [];
  let previous = { token: "", index: 0 };
  for (const { 0: token, index } of tokens(source.text, NAMES)) {
    if (token === "{") names.push(new Set());
    else if (token === "}") names.pop();
    else if (token === ":") {
      const name: string = previous.token.includes("\\") ? JSON.parse(previous.token) : previous.token.slice(1, -1);
      if (names.at(-1)!.has(name)) {
        throw errorAt(source, previous.index, `${quote(name)} occurs twice in one object`, "Remove one of the two.");
      }
      names.at(-1)!.add(name);
    }
    previous = { token, index };
  }
}

/** Names the usual mistakes in JSON that was typed or pasted, for which the engine gives neither a cause nor a place. */
function syntaxError(source: JsonText, reason: string): JsonError {
  const invalid = (index: number, problem: string, hint?: string): JsonError =>
    errorAt(source, index, `invalid JSON: ${problem}`, hint);
  for (const { groups, index } of tokens(source.text, MISTAKES)) {
    const { comma, comment, mark, word } = groups!;
    if (comma) return invalid(index, "a trailing comma", "Remove the comma before the closing bracket.");
    if (comment) return invalid(index, "a comment", "Remove it: a JSON value cannot hold comments.");
    if (mark) return invalid(index, `the quote ${mark}`, 'Put names and text in straight double quotes (").');
    if (word && !["true", "false", "null"].includes(word)) {
      const hint = "Only true, false, null and numbers stand without double quotes.";
      return invalid(index, `the bare word ${shorten(word)}`, hint);
    }
  }
  const position = Number(/at position (\d+)/.exec(reason)?.[1] ?? 0);
  return invalid(position, reason.replace(/( in JSON)? at position.*|, (\.\.\.)?".*/s, "").slice(0, 200));
}

/**
 * The matches of `pattern` outside strings. A match of `"` is extended to the whole string, by a loop, because a regular
 * expression for it would overflow the engine's stack on millions of escapes.
 */
function* tokens(text: string, pattern: RegExp): Generator<RegExpExecArray> {
  const search = new RegExp(pattern, "g");
  for (let match; (match = search.exec(text));) {
    if (match[0] === '"') {
      let end = search.lastIndex;
      while (end < text.length && text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
      match[0] = text.slice(match.index, search.lastIndex = end + 1);
    }
    yield match;
  }
}

function errorAt({ text, line }: JsonText, index: number, problem: string, hint?: string): JsonError {
  // Counted one by one: an array of the matches would take many times the size of the text.
  const before = text.slice(0, index);
  for (const lineBreak = /\r\n?|\n/g; lineBreak.test(before);) line++;
  return new JsonError(line, problem, hint);
}

function shorten(token: string): string {
  return token.length > 40 ? `${token.slice(0, 39)}…` : token;
}
