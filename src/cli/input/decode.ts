/** Turns bytes into text, and never replaces a byte that it cannot read. */
import { Buffer } from "node:buffer";
import { InvalidArgumentError } from "commander";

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
  let decoders: Decoders | undefined;
  let head: Uint8Array = new Uint8Array();
  const open = (): Decoders => {
    const label = sniff(head) ?? stated;
    return { ahead: new TextDecoder(label, { fatal: true }), behind: new TextDecoder(label, { fatal: true }) };
  };
  for await (let chunk of chunks) {
    if (!decoders) {
      chunk = head = Buffer.concat([head, chunk]);
      if (head.length < 4) continue;
      decoders = open();
    }
    yield* decodeChunk(decoders, chunk, { stream: true });
  }
  yield* decodeChunk(decoders ?? open(), decoders ? new Uint8Array() : head, { stream: false });
}

/** A decoder does not say where it failed, so a second one follows it, and goes through that chunk byte by byte. */
interface Decoders {
  ahead: TextDecoder;
  behind: TextDecoder;
}

function* decodeChunk({ ahead, behind }: Decoders, bytes: Uint8Array, options: { stream: boolean }): Generator<string> {
  let text = "";
  try {
    text = ahead.decode(bytes, options);
  } catch {
    try {
      for (let at = 0; at < bytes.length; at++) text += behind.decode(bytes.subarray(at, at + 1), { stream: true });
    } catch {
      // This is the place.
    }
    yield text;
    throw new Undecodable(`it is not valid ${ahead.encoding.toUpperCase()}`);
  }
  behind.decode(bytes, options);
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
