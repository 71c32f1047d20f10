/**
 * Keeps a second process out of an embedded database, where it would lose committed rows.
 *
 * A process adds a file that names it, and only then looks for others' files. Of two that come at once, at least one
 * sees the other and steps back. No name is ever used by two processes, so removing a dead one's file races with
 * nothing, as taking over a single lock file would.
 */
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { CliError, systemCode } from "./errors.ts";

const TRIES = 10;
const MAX_PAUSE_MS = 100;
const UNKNOWN = "unknown";

interface Holder {
  file: string;
  pid: number;
  /** The host and pid namespace in which the pid means something. */
  place: string;
  birth: string;
}

/** Resolves to the function that unlocks. */
export async function lock(directory: string): Promise<() => void> {
  mkdirSync(directory, { recursive: true });
  const place = digest(hostname() + (ifReadable(() => readlinkSync("/proc/self/ns/pid")) ?? ""));
  const own = join(directory, [process.pid, place, birthOf(process.pid), digest(crypto.randomUUID())].join("-"));
  const unlock = (): void => rmSync(own, { force: true });

  for (let tries = 1;; tries++) {
    writeFileSync(own, "");
    const others = holdersIn(directory).filter(({ file }) => file !== own);
    const dead = others.filter((holder) => holder.place === place && !isRunning(holder));
    for (const { file } of dead) rmSync(file, { force: true });
    const rival = others.find((holder) => !dead.includes(holder));
    if (!rival) return unlock;
    unlock();
    if (tries === TRIES) throw inUse(dirname(directory), rival, rival.place === place);
    await sleep(Math.random() * MAX_PAUSE_MS);
  }
}

function holdersIn(directory: string): Holder[] {
  return readdirSync(directory).flatMap((name) => {
    const [, pid, place, birth] = /^(\d+)-(\w+)-(\w+)-\w+$/.exec(name) ?? [];
    return pid ? [{ file: join(directory, name), pid: Number(pid), place: place!, birth: birth! }] : [];
  });
}

function isRunning({ pid, birth }: Holder): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (systemCode(error) === "ESRCH") return false;
  }
  const now = birthOf(pid);
  return now === birth || now === UNKNOWN || birth === UNKNOWN;
}

/** On Linux, what tells a process from a later one with its pid, and from its own unreaped remains. */
function birthOf(pid: number): string {
  const stat = ifReadable(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  if (!stat) return UNKNOWN;
  const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const startTicks = fields[18] ?? UNKNOWN;
  return state === "Z" ? "ended" : startTicks;
}

function ifReadable(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

function inUse(dataDir: string, { pid, file }: Holder, isHere: boolean): CliError {
  return new CliError(
    "DATABASE_LOCKED",
    `The embedded database in ${dataDir} is in use by process ${pid}${isHere ? "" : " of another host or container"}`,
    isHere
      ? "It takes one process at a time. Stop that one, use its HTTP API if it is `pgtopic serve`, or share a " +
        "Postgres server with --database-url."
      : `Whether that one still runs cannot be seen from here. If it has ended, delete ${file}.`,
  );
}
