/**
 * Splits streamed text where a top-level JSON value ends, not at line breaks: `curl -d @file` drops those, and `jq` adds
 * more. It enforces the limits on the way, so that `JSON.parse` never sees a value that is too large or too deep.
 */
import { MAX_JSON_DEPTH } from "../json.ts";
import { JsonError } from "./error.ts";

/** One top-level value, not yet parsed. */
export interface JsonText {
  text: string;
  /** Where it starts, from 1. */
  line: number;
  /** How many brackets, commas and colons it has outside strings. */
  punctuation: number;
}

export interface Limit {
  max: number;
  /** What to throw for a value that exceeds it, and starts on this line. */
  error(line: number): Error;
}

/** Decides what may stand between two values. Both methods throw to refuse the input. */
export interface Separators {
  /** Called for each character outside a value. False means that a value starts with it. */
  skips(chunk: string, index: number, line: number): boolean;
  end?(line: number): void;
}

export interface SplitOptions {
  /** How many levels of a value lie around a payload, and so do not count towards its depth. */
  envelopeDepth: number;
  /** Default: white space. */
  separators?: Separators;
  /** On the characters of a value, less most of its indentation. */
  chars?: Limit;
  /** The same, without any white space between its tokens. */
  tokenChars?: Limit;
  /** On a value's punctuation. This bounds what parsing allocates: `{},` is three characters, and some 64 bytes. */
  punctuation?: Limit;
  /** On the elements of a top-level array. */
  elements?: Limit;
}

/** `\s` includes the byte order mark, of which files that were concatenated have one each. */
const WHITE_SPACE: Separators = { skips: (chunk, index) => /\s/.test(chunk[index]!) };
const ENDS_LITERAL = /[\s"[\]{},:]/;
const PLAIN_TEXT = /[^"\\\r\n]*/y;
/** It is never inside a string, which cannot hold a line break. */
const INDENTATION = /\n[ \t]+/g;
const KINDS: Record<string, Kind> = { "{": "object", "[": "array", '"': "string" };

/** A literal is a number, `true`, `false`, `null`, or anything else that `JSON.parse` will refuse. */
type Kind = "object" | "array" | "string" | "literal";

export class Splitter {
  /** The line of the next character. */
  line = 1;

  readonly #options: SplitOptions;
  readonly #separators: Separators;
  #previous = "";
  #open: OpenValue | undefined;

  constructor(options: SplitOptions) {
    this.#options = options;
    this.#separators = options.separators ?? WHITE_SPACE;
  }

  /** Yields the values that `chunk` completes. */
  *split(chunk: string): Generator<JsonText> {
    let start = 0;
    for (let index = 0; index < chunk.length; index++) {
      const char = chunk[index]!;
      if (this.#open?.kind === "literal" && ENDS_LITERAL.test(char)) yield this.#close(chunk.slice(start, index));
      if (!this.#open && !this.#separators.skips(chunk, index, this.line)) {
        this.#open = new OpenValue(KINDS[char] ?? "literal", this.line, this.#options);
        start = index;
      }
      if (this.#open?.endsWith(char, this.line)) yield this.#close(chunk.slice(start, index + 1));
      if (char === "\r" || (char === "\n" && this.#previous !== "\r")) this.line++;
      this.#previous = char;
      index += this.#open?.skipPlainText(chunk, index + 1) ?? 0;
    }
    if (!this.#open) return;
    this.#open.text += chunk.slice(start).replace(INDENTATION, "\n");
    enforce(this.#options.chars, this.#open.text.length, this.#open.line);
  }

  /** Yields a literal that the end of the input completes. */
  *end(): Generator<JsonText> {
    if (this.#open?.kind === "literal") yield this.#close("");
    if (this.#open) {
      const { line, kind } = this.#open;
      throw new JsonError(line, `the input ends before this ${kind} does`, "Check whether the input was cut short.");
    }
    this.#separators.end?.(this.line);
  }

  #close(rest: string): JsonText {
    const { text, line, punctuation } = this.#open!;
    this.#open = undefined;
    return { text: text + rest, line, punctuation };
  }
}

function enforce(limit: Limit | undefined, amount: number, line: number): void {
  if (limit && amount > limit.max) throw limit.error(line);
}

/** A value whose end has not been read yet. */
class OpenValue {
  readonly kind: Kind;
  readonly line: number;
  /** From earlier chunks. */
  text = "";
  punctuation = 0;

  readonly #options: SplitOptions;
  #tokenChars = 0;
  #elements = 1;
  // Counted apart, so that an object which lacks a ] still ends at its own }.
  #objects = 0;
  #arrays = 0;
  #inString = false;
  #escaped = false;
  /** The last character outside strings and white space. */
  #last = "";

  constructor(kind: Kind, line: number, options: SplitOptions) {
    this.kind = kind;
    this.line = line;
    this.#options = options;
  }

  /** Takes the next character, which stands on `line`, and tells whether it is the value's last. */
  endsWith(char: string, line: number): boolean {
    if (!this.#inString && char <= " ") return false;
    enforce(this.#options.tokenChars, ++this.#tokenChars, this.line);
    if (this.#inString) return this.#endsString(char, line) && this.kind === "string";
    const last = this.#last;
    this.#last = char;
    if ("{}[],:".includes(char)) enforce(this.#options.punctuation, ++this.punctuation, this.line);
    switch (char) {
      case '"':
        this.#inString = true;
        return false;
      case "{":
        // Without this check, a line that lacks its last brace would swallow all the others.
        if (last !== "" && !":,[".includes(last)) {
          throw new JsonError(this.line, `a } or a comma is missing before the { on line ${line}`);
        }
        this.#checkDepth(++this.#objects + this.#arrays);
        return false;
      case "[":
        this.#checkDepth(this.#objects + ++this.#arrays);
        return false;
      case "}":
        return --this.#objects === 0 && this.kind === "object";
      case "]":
        return --this.#arrays === 0 && this.kind === "array";
      case ",":
        if (this.#objects === 0 && this.#arrays === 1) enforce(this.#options.elements, ++this.#elements, this.line);
        return false;
      default:
        return false;
    }
  }

  /** The fast path inside a string: takes all up to the next quote, escape or line break. Returns how many it took. */
  skipPlainText(chunk: string, from: number): number {
    if (!this.#inString || this.#escaped) return 0;
    PLAIN_TEXT.lastIndex = from;
    PLAIN_TEXT.test(chunk);
    const count = PLAIN_TEXT.lastIndex - from;
    enforce(this.#options.tokenChars, this.#tokenChars += count, this.line);
    return count;
  }

  #endsString(char: string, line: number): boolean {
    if (char === "\n" || char === "\r") {
      const problem = "invalid JSON: a string is still open at the end of the line";
      throw new JsonError(line, problem, 'Close it with ", and write a line break inside it as \\n.');
    }
    this.#inString = this.#escaped || char !== '"';
    this.#escaped = !this.#escaped && char === "\\";
    return !this.#inString;
  }

  #checkDepth(depth: number): void {
    if (depth <= MAX_JSON_DEPTH + this.#options.envelopeDepth) return;
    throw new JsonError(this.line, `this ${this.kind} is nested more than ${MAX_JSON_DEPTH} deep`, "Flatten it.");
  }
}
