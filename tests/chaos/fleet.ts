import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { openLedger } from "./ledger.ts";
import { PRODUCERS } from "./plan.ts";

const DRIVERS = ["postgres", "pg"];
const CONSUMERS = 3;

export interface Member {
  role: string;
  /** Each process has a new one. */
  name: string;
  child: ChildProcess;
  frozen: boolean;
}

/** The run's processes. Only one that the run itself has killed is ever started again. */
export async function startFleet(url: string, directory: string, rate: number) {
  // A bundle starts in a fraction of the time that the source takes.
  const program = join(directory, "child.mjs");
  await build({
    entryPoints: [fileURLToPath(new URL("child.ts", import.meta.url))],
    outfile: program,
    bundle: true,
    platform: "node",
    format: "esm",
    banner: { js: `const require = (await import("node:module")).createRequire(import.meta.url);` },
  });
  const log = openSync(join(directory, "processes.log"), "a");
  const mark = openLedger(directory, "ordered");
  const failures: string[] = [];
  let started = 0;

  function start(role: string, turn: number): Member {
    const name = `${role}-${++started}`;
    const options = { role, name, driver: DRIVERS[turn % 2], url, directory, rate: rate / PRODUCERS.length };
    const child = spawn(process.execPath, [program, JSON.stringify(options)], { stdio: ["pipe", log, log, "ipc"] });
    child.stdin!.on("error", () => {});
    child.on("exit", (code) => code && failures.push(`${name} ended by itself with exit code ${code}`));
    return { role, name, child, frozen: false };
  }

  const members = [...PRODUCERS, ...Array(CONSUMERS).fill("consumer"), "operator"].map(start);
  const killAll = () => members.forEach(({ child }) => child.kill("SIGKILL"));
  process.on("exit", killAll);

  return {
    members,
    failures,
    killAll,

    /** Tells the producers up to which id every group has settled. */
    report(settled: number) {
      for (const { child, role } of members) if (role !== "consumer") child.send(settled, () => {});
    },

    async kill(member: Member) {
      member.child.kill("SIGKILL");
      if (member.child.exitCode === null) await once(member.child, "exit");
      mark(`killed ${member.name}`);
      // Consumers keep their drivers, so that both stay in use.
      const place = members.indexOf(member);
      members[place] = start(member.role, member.role === "consumer" ? place : started);
    },

    /** Stops the process for as long as `meanwhile` takes. */
    async freeze(member: Member, meanwhile: () => Promise<void>) {
      mark(`frozen ${member.name}`);
      member.frozen = member.child.kill("SIGSTOP");
      await meanwhile();
      mark(`thawed ${member.name}`);
      member.frozen = !member.child.kill("SIGCONT");
    },

    /** Asks the processes in those roles to stop. The returned function says whether they have. */
    stop(roles: readonly string[]) {
      const chosen = members.filter(({ role }) => roles.includes(role));
      for (const { child } of chosen) child.stdin!.end();
      return () => chosen.every(({ child }) => child.exitCode !== null);
    },
  };
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;
