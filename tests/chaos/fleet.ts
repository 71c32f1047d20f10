import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { Violation } from "./failures.ts";
import { openLedger } from "./ledger.ts";
import { PRODUCER_ROLES, PRODUCERS, type Role, type Site, SITES } from "./plan.ts";

const DRIVERS = ["postgres", "pg"];
/** The processes of one site. Drivers alternate, so the two consumers use one each. */
const ROLES: Role[] = [...PRODUCER_ROLES, "consumer", "consumer", "operator"];

export interface Member {
  site: Site;
  role: Role;
  /** Starts with the site. A restarted process gets a new name. */
  name: string;
  child: ChildProcess;
  frozen: boolean;
}

interface FleetOptions {
  url: string;
  directory: string;
  /** Messages a second, of all producers together. */
  rate: number;
  program: string;
}

/** The run's processes. Only one that the rig itself has killed is restarted. */
export function createFleet({ url, directory, rate, program }: FleetOptions) {
  const log = openSync(join(directory, "processes.log"), "a");
  const record = openLedger(directory, "ordered");
  const members: Member[] = [];
  const running = new Set<ChildProcess>();
  let failure: Error | undefined;
  let started = 0;

  function start(site: Site, role: Role, turn: number): Member {
    const name = `${site}-${role}-${++started}`;
    const options = { site, role, name, driver: DRIVERS[turn % 2], url, directory, rate: rate / PRODUCERS.length };
    const child = spawn(process.execPath, [program, JSON.stringify(options)], {
      stdio: ["pipe", log, log, "ipc"],
    });
    running.add(child);
    child.stdin!.on("error", () => {});
    child.on("exit", (code, signal) => {
      const killedByRig = !running.delete(child);
      if (code) failure ??= new Violation(`${name} exited by itself with code ${code}`);
      else if (signal && !killedByRig) failure ??= new Error(`${name} got ${signal} from outside the rig`);
    });
    return { site, role, name, child, frozen: false };
  }

  async function kill(child: ChildProcess) {
    if (!running.delete(child)) return;
    child.kill("SIGKILL");
    await once(child, "exit");
  }

  const inRoles = (roles: readonly Role[]) => members.filter(({ role }) => roles.includes(role));
  const killAll = () => Promise.all([...running].map(kill));
  process.on("exit", killAll);

  return {
    inRoles,
    killAll,

    /** The sites start on opposite drivers, so that each role uses both. */
    deploy() {
      for (const [offset, site] of SITES.entries()) {
        members.push(...ROLES.map((role, index) => start(site, role, index + offset)));
      }
    },

    /** Throws if a process has died, unless the rig killed it. */
    assertAlive() {
      if (failure) throw failure;
    },

    /** Tells the processes that make work how far the groups are behind. */
    reportLag(ms: number) {
      for (const { child } of inRoles([...PRODUCER_ROLES, "operator"])) child.send(ms, () => {});
    },

    async killAndRestart(member: Member) {
      await kill(member.child);
      record(`killed ${member.name}`);
      // Consumers keep their drivers, so that both stay in use.
      const { site, role } = member;
      const index = members.indexOf(member);
      members[index] = start(site, role, role === "consumer" ? index + SITES.indexOf(site) : started);
    },

    /** Suspends the process until `during` settles. */
    async freeze(member: Member, during: () => Promise<void>) {
      record(`frozen ${member.name}`);
      member.frozen = member.child.kill("SIGSTOP");
      try {
        await during();
      } finally {
        record(`resumed ${member.name}`);
        member.frozen = !member.child.kill("SIGCONT");
      }
    },

    /** Asks the processes in those roles to stop. The returned function says whether they have. */
    stop(roles: readonly Role[]) {
      const chosen = inRoles(roles);
      for (const { child } of chosen) child.stdin!.end();
      return () => chosen.every(({ child }) => !running.has(child));
    },
  };
}

export type Fleet = ReturnType<typeof createFleet>;
