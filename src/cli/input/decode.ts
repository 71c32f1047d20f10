/** Turns bytes into text, and never replaces a byte that it cannot read. */
import { Buffer } from "node:buffer";
import { InvalidArgumentError } from "commander";

const NEWLINE = 0x0a;

/** The text before the fault has been yielded. */
export class Undecodable extends Error {}

/** Reads the value of --encoding. */
export function encoding(label: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw new InvalidArgumentError("Expected an encoding such as utf-8, utf-16le, windows-1252 or shift_jis.");
  }
}

/** Yields the text of each chunk. The first bytes decide the encoding where they can: Windows often saves UTF-16. */
export async function* decode(chunks: AsyncIterable<Uint8Array>, stated = "utf-8"): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  let head: Uint8Array = new Uint8Array();
  for await (let chunk of chunks) {
    if (!decoder) {
      chunk = head = Buffer.concat([head, chunk]);
      if (head.length < 4) continue;
      decoder = new TextDecoder(sniff(head) ?? stated, { fatal: true });
    }
    yield* decodeChunk(decoder, chunk, { stream: true });
  }
  if (decoder) yield* decodeChunk(decoder, new Uint8Array(), { stream: false });
  else yield* decodeChunk(new TextDecoder(sniff(head) ?? stated, { fatal: true }), head, { stream: false });
}

/** It goes line by line, because a decoder does not say where it failed. */
function* decodeChunk(decoder: TextDecoder, bytes: Uint8Array, { stream }: { stream: boolean }): Generator<string> {
  let text = "";
  try {
    for (let start = 0, end = 0; start < bytes.length; start = end) {
      end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
      text += decoder.decode(bytes.subarray(start, end), { stream: true });
    }
    if (!stream) text += decoder.decode();
  } catch {
    yield text;
    throw new Undecodable(`it is not valid ${decoder.encoding.toUpperCase()}`);
  }
  yield text;
}

/** By the byte-order mark, or by the zero beside the ASCII character that JSON starts with. */
function sniff([first, second, third, fourth]: Uint8Array): string | undefined {
  if (first === 0x1f && second === 0x8b) throw new Undecodable("it is compressed with gzip: pipe it through gunzip");
  if ((first === 0 && second === 0) || (third === 0 && fourth === 0)) throw new Undecodable("it is UTF-32, or binary");
  if (first === 0xef && second === 0xbb && third === 0xbf) return "utf-8";
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  return undefined;
}
