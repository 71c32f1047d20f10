/** Turns bytes into text with a fatal `TextDecoder`, so that an invalid byte is never replaced. */

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** The text before the invalid byte has been yielded. */
export class InvalidBytes extends Error {}

/** Yields the text of each chunk. */
export async function* decode(chunks: Chunks, stated = "utf-8"): AsyncGenerator<string> {
  let decoders: Decoders | undefined;
  let head: Uint8Array = new Uint8Array();
  function open(): Decoders {
    const label = encodingOf(head) ?? stated;
    return { main: new TextDecoder(label, { fatal: true }), replay: new TextDecoder(label, { fatal: true }) };
  }
  for await (let chunk of chunks) {
    if (!decoders) {
      chunk = head = head.length === 0 ? chunk : Uint8Array.from([...head, ...chunk]);
      if (head.length < 3) continue;
      decoders = open();
    }
    yield* decodeChunk(decoders, chunk, { stream: true });
  }
  yield* decodeChunk(decoders ?? open(), decoders ? new Uint8Array() : head, { stream: false });
}

/** `TextDecoder` ignores what a byte order mark says. Without a mark, JSON in UTF-16 shows by a zero byte (RFC 4627). */
function encodingOf([first, second, third]: Uint8Array): string | undefined {
  if (first === 0xef && second === 0xbb && third === 0xbf) return "utf-8";
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  return undefined;
}

/** A decoder does not say where it failed. So `replay` stays one chunk behind, and repeats a failed chunk byte by byte. */
interface Decoders {
  main: TextDecoder;
  replay: TextDecoder;
}

function* decodeChunk({ main, replay }: Decoders, bytes: Uint8Array, options: { stream: boolean }): Generator<string> {
  let text = "";
  try {
    text = main.decode(bytes, options);
  } catch {
    try {
      for (let at = 0; at < bytes.length; at++) text += replay.decode(bytes.subarray(at, at + 1), { stream: true });
    } catch {
      // `text` now ends just before the invalid byte.
    }
    yield text;
    throw new InvalidBytes(`it is not valid ${main.encoding.toUpperCase()}`);
  }
  replay.decode(bytes, options);
  yield text;
}
