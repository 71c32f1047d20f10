import { JsonError } from "../../util/json-reader/error.ts";
import type { Separators } from "../../util/json-reader/split.ts";
import { shorten, toJson } from "../format.ts";
import { ENCODING_HINT } from "./bad-input.ts";

// White space, commas, the BOM of an appended file, RFC 7464's record separator and the end-of-file mark of DOS.
const IGNORED = new Set(" \t\r\n,\u00a0\ufeff\x1e\x1a");

/**
 * What may stand between the messages of a file: `//` and `#` comments, a pasted Markdown fence, and the brackets of an
 * array, whose messages are thus streamed one by one. Only an object can start a value.
 */
export class MessageSeparators implements Separators {
  #inArray = false;
  #inComment = false;
  #afterSlash = false;

  skips(chunk: string, index: number, line: number): boolean {
    const char = chunk[index]!;
    if (this.#inComment) this.#inComment = char !== "\n" && char !== "\r";
    else if ((this.#afterSlash ? "/" : "#`").includes(char)) this.#inComment = true;
    else if (this.#afterSlash) throw unexpected(line, `/${chunk.slice(index)}`);
    else if (char === "{") return false;
    else if (char === (this.#inArray ? "]" : "[")) this.#inArray = !this.#inArray;
    else if (char !== "/" && !IGNORED.has(char)) throw unexpected(line, chunk.slice(index));
    this.#afterSlash = char === "/" && !this.#inComment;
    return true;
  }

  end(line: number): void {
    if (!this.#inArray) return;
    throw new JsonError(line, "the input ends without the array's closing ]", "Check whether the input was cut short.");
  }
}

function unexpected(line: number, rest: string): JsonError {
  const found = toJson(shorten(rest.split(/[\r\n]/, 1)[0]!, 40));
  if (rest[0]! < " ") {
    return new JsonError(line, `expected a JSON object, and found binary data: ${found}`, ENCODING_HINT);
  }
  return new JsonError(line, `expected a JSON object, and found ${found}`);
}
