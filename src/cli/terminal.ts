/** Results go to standard output. Everything said about them goes to standard error. */
import { fstatSync, writeFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import type { Logger } from "pgtopic";
import { CliError, usageError } from "./errors.ts";
import { printable, toJson } from "./format.ts";

let stdoutIsFile: boolean | undefined;

/** Resolves once the operating system has all of the line. Rejects with `EPIPE` if its reader has gone. */
export function writeLine(line: string): Promise<void> {
  return new Promise((resolve, reject) => {
    stdoutIsFile ??= fstatSync(1).isFile();
    // Node's own stream takes a short write to a file, as on a full disk, for a success.
    if (stdoutIsFile) return resolve(writeFileSync(1, `${line}\n`));
    process.stdout.write(`${line}\n`, (error) => error ? reject(error) : resolve());
  });
}

export function writeLines(lines: readonly string[]): Promise<void> {
  return writeLine(lines.map(printable).join("\n"));
}

export function note(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

export function createLogger(json: boolean): Logger {
  const at = (level: string): Logger["warn"] => (message, fields) =>
    note(json ? toJson({ level, message, ...fields }) : `${level}: ${message} ${toJson(fields)}`);
  return { warn: at("warn"), error: at("error") };
}

/** Shows what `status` says, on one line that is rewritten, until the returned function is called. */
export function showProgress(status: () => string): () => void {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return () => {};
  const show = (text: string): void => void process.stderr.write(`\r\x1b[K${text}`);
  const timer = setInterval(() => show(status()), 100);
  show(status());
  return () => {
    clearInterval(timer);
    show("");
  };
}

/** Throws unless the user agrees to `action`, here or with --yes. */
export async function confirm(action: string, yes: boolean | undefined, stop: AbortSignal): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) {
    throw usageError(`There is no terminal on which to ask whether to ${action}`, "Add --yes to go ahead.");
  }
  process.stderr.write(printable(`Really ${action}? This cannot be undone. [y/N] `));
  const lines = createInterface({ input: process.stdin, terminal: false, signal: stop });
  const answer = await new Promise<string>((resolve) => lines.once("line", resolve).once("close", () => resolve("")));
  lines.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new CliError("CANCELLED", "Cancelled: nothing was changed", "");
}
