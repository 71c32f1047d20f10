/** `JSON.parse`, with errors that name the line, and without its two silent losses. */
import { shorten, toJson } from "../format.ts";
import { BadInput, type ObjectText } from "./split.ts";

// Up to the first quote after an even number of backslashes. A loop over the escapes would overflow the engine's stack.
const STRING = /"[^]*?"(?<=[^\\](?:\\\\)*")/.source;
const TOKENS = new RegExp(`(${STRING})(\\s*:)?|[{}]|-?\\d[\\d.eE+-]*`, "g");
const SLIPS = new RegExp(
  `${STRING}|(?<comma>,(?=\\s*[}\\]]))|(?<comment>/[/*]|#)|(?<quote>['“”‘’])|(?<word>-?[A-Za-z_]\\w*)|\\d[\\w.+-]*`,
  "g",
);

export function parseObject(object: ObjectText): Record<string, unknown> {
  let value: Record<string, unknown>;
  try {
    value = JSON.parse(object.text);
  } catch (error) {
    throw syntaxError(object, (error as SyntaxError).message);
  }
  refuseLosses(object);
  return value;
}

function badAt({ text, line, ordinal }: ObjectText, index: number, problem: string, hint?: string): BadInput {
  return new BadInput({ line: line + (text.slice(0, index).match(/\r\n?|\n/g)?.length ?? 0), ordinal }, problem, hint);
}

/** Names the usual slips of JSON that was typed or pasted, for which the engine gives neither a cause nor a place. */
function syntaxError(object: ObjectText, reason: string): BadInput {
  for (const { groups, index } of object.text.matchAll(SLIPS)) {
    const { comma, comment, quote, word } = groups!;
    const slip = (problem: string, hint: string): BadInput => badAt(object, index, `invalid JSON: ${problem}`, hint);
    if (comma) return slip("a trailing comma", "Remove the comma before the closing bracket.");
    if (comment) return slip("a comment inside a message", "Remove it, or move it between two messages.");
    if (quote) return slip(`the quote ${quote}`, 'Put names and text in straight double quotes (").');
    if (word && !["true", "false", "null"].includes(word)) {
      return slip(
        `the bare word ${shorten(word, 40)}`,
        "Only true, false, null and numbers stand without double quotes.",
      );
    }
  }
  const position = Number(/at position (\d+)/.exec(reason)?.[1] ?? 0);
  return badAt(object, position, `invalid JSON: ${reason.replace(/( in JSON)? at position.*|, (\.\.\.)?".*/s, "")}`);
}

/** Refuses a name that occurs twice in an object, and a whole number that would come back as another. */
function refuseLosses(object: ObjectText): void {
  const names: Set<string>[] = [];
  for (const { 0: token, 1: text, 2: colon, index } of object.text.matchAll(TOKENS)) {
    if (token === "{") names.push(new Set());
    else if (token === "}") names.pop();
    else if (colon) {
      const name: string = text!.includes("\\") ? JSON.parse(text!) : text!.slice(1, -1);
      if (names.at(-1)!.has(name)) {
        throw badAt(object, index, `${toJson(shorten(name, 40))} occurs twice in one object`, "Remove one of the two.");
      }
      names.at(-1)!.add(name);
    } else if (/^-?\d{16,}$/.test(token) && Number(token).toLocaleString("en-US", { useGrouping: false }) !== token) {
      const problem = `the number ${shorten(token, 40)} would be stored as ${Number(token)}`;
      throw badAt(object, index, problem, "Put whole numbers beyond 2^53 in quotes.");
    }
  }
}
