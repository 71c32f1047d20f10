/**
 * Finds the JSON objects in a stream of text, whether they stand one to a line, over several, or in an array. Parsing
 * them is left to `JSON.parse`, so that a payload reads here exactly as it does everywhere else.
 */
import { CliError } from "../errors.ts";
import { shorten, toJson } from "../format.ts";

export interface Place {
  line: number;
  /** Counts messages from 1, for input that has many on a line. */
  ordinal: number;
}

export interface ObjectText extends Place {
  text: string;
}

export const MESSAGE_FORM = 'A message is a JSON object such as {"version":1,"payload":{"id":"a1"}}.';

export class BadInput extends CliError {
  constructor({ line, ordinal }: Place, problem: string, hint: string = MESSAGE_FORM) {
    super("INVALID_INPUT", `Line ${line}${ordinal === line ? "" : ` (message ${ordinal})`}: ${problem}`, hint, {
      line,
    });
  }
}

const MIB = 1024 * 1024;
const MAX_OBJECT_CHARS = 128 * MIB;
/** The library's default and its limit. It checks them exactly, and here they only end a message that cannot pass. */
const PAYLOAD_BYTES = MIB;
const PAYLOAD_DEPTH = 256;
// Besides white space: commas, the BOM of an appended file, RFC 7464's separator and the end-of-file mark of DOS.
const FILLER = new Set(" \t\r\n,\u00a0\ufeff\x1e\x1a");

export class Splitter {
  readonly #maxPayloadBytes: number;
  #line = 1;
  #found = 0;
  #previous = "";
  #inArray = false;
  #inComment = false;

  /** The object that is open, with its text from earlier chunks. */
  #open: ObjectText | undefined;
  /** How many more characters it may have, apart from white space between its tokens. */
  #room = 0;
  /** How many objects are open, and how many arrays. */
  #depth = 0;
  #arrays = 0;
  #inString = false;
  #escaped = false;
  #lastToken = "";

  constructor(maxPayloadBytes: number = PAYLOAD_BYTES) {
    this.#maxPayloadBytes = maxPayloadBytes;
  }

  get place(): Place {
    return { line: this.#line, ordinal: this.#found + 1 };
  }

  /** Yields the objects that `chunk` completes. */
  *split(chunk: string): Generator<ObjectText> {
    let start = 0;
    for (let index = 0; index < chunk.length; index++) {
      const char = chunk[index]!;
      if (!this.#open && this.#startsObject(chunk, index)) {
        this.#open = { ...this.place, text: "" };
        // A byte of the payload may be written as six characters, and the other fields need room too.
        this.#room = 6 * this.#maxPayloadBytes + MIB;
        this.#arrays = 0;
        start = index;
      }
      if (this.#open && this.#endsObject(char, this.#open)) {
        yield { ...this.#open, text: this.#open.text + chunk.slice(start, index + 1) };
        this.#open = undefined;
        this.#found++;
      }
      if (char === "\r" || (char === "\n" && this.#previous !== "\r")) this.#line++;
      this.#previous = char;
    }
    if (!this.#open) return;
    this.#open.text += chunk.slice(start);
    if (this.#open.text.length > MAX_OBJECT_CHARS) throw new BadInput(this.#open, "the message is larger than 128 MiB");
  }

  end(): void {
    const hint = "Check whether the input was cut short.";
    if (this.#open) throw new BadInput(this.#open, "the input ends before this message does", hint);
    if (this.#inArray) throw new BadInput(this.place, "the input ends without the array's closing ]", hint);
  }

  /** Between messages, `//` and `#` comments are passed over, and so is a Markdown fence that was pasted along. */
  #startsObject(chunk: string, index: number): boolean {
    const char = chunk[index]!;
    const afterSlash = this.#previous === "/" && !this.#inComment;
    if (this.#inComment) this.#inComment = char !== "\n" && char !== "\r";
    else if ((afterSlash ? "/" : "#`").includes(char)) this.#inComment = true;
    else if (afterSlash) throw this.#unexpected(`/${chunk.slice(index)}`);
    else if (char === "{") return true;
    else if (char === (this.#inArray ? "]" : "[")) this.#inArray = !this.#inArray;
    else if (char !== "/" && !FILLER.has(char)) throw this.#unexpected(chunk.slice(index));
    return false;
  }

  #endsObject(char: string, open: Place): boolean {
    if (!this.#inString && char <= " ") return false;
    if (this.#room-- === 0) {
      const problem = `the message is too large for a payload of at most ${this.#maxPayloadBytes} bytes`;
      throw new BadInput(open, problem, "Check where it should end, or raise --max-payload-bytes.");
    }
    if (this.#inString) {
      if (char === "\n" || char === "\r") {
        const problem = "a string is still open at the end of the line";
        throw new BadInput(this.place, problem, 'Close it with ", and write a line break inside it as \\n.');
      }
      this.#inString = this.#escaped || char !== '"';
      this.#escaped = !this.#escaped && char === "\\";
      return false;
    }
    if (char === '"') this.#inString = true;
    else if (char === "[") this.#arrays++;
    else if (char === "]") this.#arrays--;
    // No value can start here. Without this check, a line that lacks its last brace would swallow all the others.
    if (char === "{" && this.#depth++ > 0 && !":,[".includes(this.#lastToken)) {
      throw new BadInput(open, `a } or a comma is missing before the { on line ${this.#line}`);
    }
    if (this.#depth + this.#arrays > PAYLOAD_DEPTH + 1) {
      throw new BadInput(open, `the message is nested more than ${PAYLOAD_DEPTH} deep`, "Flatten it.");
    }
    this.#lastToken = char;
    return char === "}" && --this.#depth === 0;
  }

  #unexpected(rest: string): BadInput {
    return new BadInput(
      this.place,
      `expected a message, and found ${toJson(shorten(rest.split(/[\r\n]/, 1)[0]!, 40))}`,
    );
  }
}
