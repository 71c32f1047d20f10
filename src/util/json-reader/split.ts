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
  /** How many of those are colons, each of which ends a name. */
  names: number;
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

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

class LineCounter {
  line = 1;
  /** Whether the chunk before this one did. */
  endedWithCr = false;

  pass(chunk: string, index: number): void {
    const code = chunk.charCodeAt(index);
    if (code === CR || (code === LF && !(index > 0 ? chunk[index - 1] === "\r" : this.endedWithCr))) this.line++;
  }
}

export class Splitter {
  readonly #options: SplitOptions;
  readonly #separators: Separators;
  readonly #lines = new LineCounter();
  #open: OpenValue | undefined;

  constructor(options: SplitOptions) {
    this.#options = options;
    this.#separators = options.separators ?? WHITE_SPACE;
  }

  /** The line of the next character. */
  get line(): number {
    return this.#lines.line;
  }

  /** Yields the values that `chunk` completes. */
  *split(chunk: string): Generator<JsonText> {
    for (let index = 0; index < chunk.length;) {
      if (!this.#open && this.#separators.skips(chunk, index, this.line)) {
        this.#lines.pass(chunk, index++);
        continue;
      }
      const open = this.#open ??= new OpenValue(KINDS[chunk[index]!] ?? "literal", this.#lines, this.#options);
      const end = open.scan(chunk, index);
      if (end === undefined) {
        open.text += chunk.slice(index).replace(INDENTATION, "\n");
        enforce(this.#options.chars, open.text.length, open.line);
        break;
      }
      yield this.#close(chunk.slice(index, index = end));
    }
    if (chunk) this.#lines.endedWithCr = chunk.endsWith("\r");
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
    const { text, line, punctuation, names } = this.#open!;
    this.#open = undefined;
    return { text: text + rest, line, punctuation, names };
  }
}

function enforce(limit: Limit | undefined, amount: number, line: number): void {
  if (limit && amount > limit.max) throw limit.error(line);
}

function isPunctuation(code: number): boolean {
  return code === COMMA || code === COLON || code === OPEN_OBJECT || code === CLOSE_OBJECT || code === OPEN_ARRAY ||
    code === CLOSE_ARRAY;
}

/** A value whose end has not been read yet. */
class OpenValue {
  readonly kind: Kind;
  readonly line: number;
  /** From earlier chunks. */
  text = "";
  punctuation = 0;
  names = 0;

  readonly #lines: LineCounter;
  readonly #options: SplitOptions;
  #tokenChars = 0;
  #elements = 1;
  // Counted apart, so that an object which lacks a ] still ends at its own }.
  #objects = 0;
  #arrays = 0;
  #inString = false;
  #escaped = false;
  /** The last character outside strings and white space. */
  #last = 0;

  constructor(kind: Kind, lines: LineCounter, options: SplitOptions) {
    this.kind = kind;
    this.line = lines.line;
    this.#lines = lines;
    this.#options = options;
  }

  /** Reads on from that index, and gives the one after the value's end if the chunk has it. */
  scan(chunk: string, from: number): number | undefined {
    const { tokenChars, punctuation } = this.#options;
    const isLiteral = this.kind === "literal";
    for (let index = from; index < chunk.length; index++) {
      if (this.#inString && !this.#escaped) {
        PLAIN_TEXT.lastIndex = index;
        PLAIN_TEXT.test(chunk);
        enforce(tokenChars, this.#tokenChars += PLAIN_TEXT.lastIndex - index, this.line);
        if ((index = PLAIN_TEXT.lastIndex) === chunk.length) break;
      }
      const code = chunk.charCodeAt(index);
      if (isLiteral && (index > from || this.text) && ENDS_LITERAL.test(chunk[index]!)) return index;
      if (!this.#inString && code <= SPACE) {
        this.#lines.pass(chunk, index);
        continue;
      }
      enforce(tokenChars, ++this.#tokenChars, this.line);
      if (this.#inString) {
        if (this.#endsString(code) && this.kind === "string") return index + 1;
        continue;
      }
      const last = this.#last;
      this.#last = code;
      if (code === QUOTE) this.#inString = true;
      if (!isPunctuation(code)) continue;
      enforce(punctuation, ++this.punctuation, this.line);
      if (this.#endsWith(code, last)) return index + 1;
    }
    return undefined;
  }

  /** Takes a mark of punctuation, and tells whether it is the value's last. */
  #endsWith(code: number, last: number): boolean {
    switch (code) {
      case OPEN_OBJECT:
        // Without this check, a line that lacks its last brace would swallow all the others.
        if (last !== 0 && last !== COLON && last !== COMMA && last !== OPEN_ARRAY) {
          throw new JsonError(this.line, `a } or a comma is missing before the { on line ${this.#lines.line}`);
        }
        this.#checkDepth(++this.#objects + this.#arrays);
        return false;
      case OPEN_ARRAY:
        this.#checkDepth(this.#objects + ++this.#arrays);
        return false;
      case CLOSE_OBJECT:
        return --this.#objects === 0 && this.kind === "object";
      case CLOSE_ARRAY:
        return --this.#arrays === 0 && this.kind === "array";
      case COMMA:
        if (this.#objects === 0 && this.#arrays === 1) enforce(this.#options.elements, ++this.#elements, this.line);
        return false;
      default:
        this.names++;
        return false;
    }
  }

  #endsString(code: number): boolean {
    if (code === LF || code === CR) {
      const problem = "invalid JSON: a string is still open at the end of the line";
      throw new JsonError(this.#lines.line, problem, 'Close it with ", and write a line break inside it as \\n.');
    }
    this.#inString = this.#escaped || code !== QUOTE;
    this.#escaped = !this.#escaped && code === BACKSLASH;
    return !this.#inString;
  }

  #checkDepth(depth: number): void {
    if (depth <= MAX_JSON_DEPTH + this.#options.envelopeDepth) return;
    throw new JsonError(this.line, `this ${this.kind} is nested more than ${MAX_JSON_DEPTH} deep`, "Flatten it.");
  }
}
