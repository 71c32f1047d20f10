/** Reads the messages that `produce` is given. */
import { LIMITS } from "../../model/limits.ts";
import { JsonError } from "../../util/json-reader/error.ts";
import { parseJson } from "../../util/json-reader/parse.ts";
import { readJson, type ReadOptions } from "../../util/json-reader/read.ts";
import type { Limit } from "../../util/json-reader/split.ts";
import { BadInput, ENCODING_HINT } from "./bad-input.ts";
import { messageFormat } from "./envelopes.ts";
import type { InputMessage, RecordFormat } from "./record-format.ts";
import { MessageSeparators } from "./separators.ts";

export interface ReadSettings {
  skip?: number;
  encoding?: string;
  maxPayloadBytes?: number;
  /** Default: each record is a whole message. */
  format?: RecordFormat;
}

const MIB = 1024 * 1024;

/** Yields the messages of each chunk as it arrives. It throws at a bad one only after yielding all before it. */
export async function* readMessages(
  chunks: AsyncIterable<Uint8Array>,
  { skip = 0, encoding, maxPayloadBytes, format = messageFormat() }: ReadSettings = {},
): AsyncGenerator<InputMessage[]> {
  let messages: InputMessage[] = [];
  let ordinal = 1;
  try {
    for await (const values of readJson(chunks, readOptions(encoding, maxPayloadBytes))) {
      for (const value of values) {
        // A skipped message is not parsed, so that --skip can get past a bad one.
        if (ordinal > skip) {
          const fields = parseJson(value, { uniqueNames: true }) as Record<string, unknown>;
          messages.push(format.toMessage({ line: value.line, ordinal }, fields));
        }
        ordinal++;
      }
      yield messages;
      messages = [];
    }
  } catch (error) {
    yield messages;
    if (!(error instanceof JsonError)) throw error;
    throw new BadInput({ line: error.line, ordinal }, error.message, error.hint ?? format.hint);
  }
}

/** The library checks a payload's size exactly. These limits only stop the reading of a message that cannot fit. */
function readOptions(encoding: string | undefined, maxPayloadBytes: number = LIMITS.payloadBytes): ReadOptions {
  const upTo = (max: number): Limit => ({
    max,
    error: (line) =>
      new JsonError(
        line,
        `the message is too large for a payload of at most ${maxPayloadBytes} bytes`,
        "Check where it should end, or raise --max-payload-bytes.",
      ),
  });
  // A byte of the payload may be written as six characters, and the other fields need room too.
  const tokenChars = 6 * maxPayloadBytes + MIB;
  return {
    encoding,
    encodingHint: ENCODING_HINT,
    envelopeDepth: 1,
    separators: new MessageSeparators(),
    chars: upTo(Math.min(2 * tokenChars, 128 * MIB)),
    tokenChars: upTo(tokenChars),
    punctuation: upTo(maxPayloadBytes + LIMITS.headerBytes),
  };
}
