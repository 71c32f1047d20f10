import { open } from "node:fs/promises";
import process from "node:process";
import { addAbortSignal, PassThrough, pipeline, type Readable } from "node:stream";
import { CliError, systemCode } from "../errors.ts";
import { toJson } from "../format.ts";

export interface Source {
  /** Throws once the signal aborts. */
  chunks: AsyncIterable<Uint8Array>;
  /** Whether a person types it. */
  isTyped: boolean;
  /** How much has been read, as the end of a sentence, if the size is known. */
  progress(): string;
}

/** A chunk's messages share a commit. A pipe gives only 64 KiB at a time, which holds six messages of 10 kB. */
const CHUNK_BYTES = 1024 * 1024;
const REASONS: Record<string, string> = { ENOENT: "there is no such file", EACCES: "permission denied" };

export async function openSource(file: string | undefined, stop: AbortSignal): Promise<Source> {
  if (file === undefined || file === "-") {
    const isTyped = process.stdin.isTTY === true;
    return { chunks: addAbortSignal(stop, readAhead(process.stdin)), isTyped, progress: () => "" };
  }

  const unreadable = (reason: string): never => {
    throw new CliError("INVALID_INPUT", `Cannot read ${toJson(file)}: ${reason}`, "Name a file, or pipe messages in.");
  };
  const handle = await open(file).catch((error: Error) => unreadable(REASONS[systemCode(error)!] ?? error.message));
  const stats = await handle.stat();
  if (stats.isDirectory()) unreadable("it is a directory");
  const stream = addAbortSignal(stop, handle.createReadStream({ highWaterMark: CHUNK_BYTES }));
  const progress = (): string => stats.size > 0 ? `, ${Math.floor(100 * stream.bytesRead / stats.size)}% read` : "";
  return { chunks: stream, isTyped: false, progress };
}

/** What arrives while one chunk is being stored makes up the next. */
function readAhead(input: Readable): Readable {
  // An error reaches the reader too.
  return pipeline(input, new PassThrough({ readableHighWaterMark: CHUNK_BYTES }), () => {});
}
