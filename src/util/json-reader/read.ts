/** The one reader of JSON input, for the command line and the router: `readJson`, then `parseJson` on each value. */
import { type Chunks, decode, InvalidBytes } from "./decode.ts";
import { JsonError } from "./error.ts";
import { type JsonText, type SplitOptions, Splitter } from "./split.ts";

export interface ReadOptions extends SplitOptions {
  /** For input that is neither UTF-8 nor UTF-16. */
  encoding?: string;
  /** The hint for bytes that are invalid in the encoding. */
  encodingHint: string;
}

/** Yields the values that each chunk completes. It throws at a fault only after yielding every value before it. */
export async function* readJson(chunks: Chunks, options: ReadOptions): AsyncGenerator<JsonText[]> {
  const splitter = new Splitter(options);
  let values: JsonText[] = [];
  try {
    for await (const text of decode(chunks, options.encoding)) {
      for (const value of splitter.split(text)) values.push(value);
      yield values;
      values = [];
    }
    for (const value of splitter.end()) values.push(value);
  } catch (error) {
    yield values;
    throw error instanceof InvalidBytes ? new JsonError(splitter.line, error.message, options.encodingHint) : error;
  }
  yield values;
}
