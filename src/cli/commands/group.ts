import type { Command } from "commander";
import type { Group, Position, ReplayOptions, TenantsOptions } from "pgtopic";
import { type Columns, count, toJson } from "../format.ts";
import { subcommand } from "../help.ts";
import { typesText } from "../message-types.ts";
import { type Session, withSession } from "../session.ts";
import { confirm, note } from "../terminal.ts";
import { position, TIME_FORMS, wholeNumber } from "../values.ts";
import { addJobs } from "./group-jobs.ts";
import { addLimit, limitsText } from "./group-limit.ts";

const GROUP: Columns<Group> = {
  name: (group) => group.name,
  versions: (group) => typesText(group.types),
  bindings: (group) => group.bindings.join(" "),
  claimed: (group) => group.claimed,
  committed: (group) => group.committed,
  lag: (group) => group.lag,
  skipped: (group) => group.skipped,
  expired: (group) => group.expired,
  retrying: (group) => group.retrying,
  delayed: (group) => group.delayed,
  dead: (group) => group.dead,
  paused: (group) => group.paused,
  limits: ({ limits, declaredLimits }) =>
    declaredLimits
      ? `${limitsText(limits) ?? "none"} (declared: ${limitsText(declaredLimits) ?? "none"})`
      : limitsText(limits),
  waiting: (group) => group.waitingFor.join(","),
};

export function addGroup(program: Command): void {
  const group = subcommand(
    program,
    "group",
    "Inspect, move, limit, pause and delete consumer groups",
    "pgtopic group list orders",
    "pgtopic group seek orders billing earliest",
  );

  subcommand(group, "list <topic>", "List a topic's groups, with their lag", "pgtopic group list orders")
    .action(withSession(async ({ client, printTable }, topic: string) => {
      await printTable(await client.groups.list(topic), GROUP, "No groups.");
    }));

  subcommand(
    group,
    "seek <topic> <group>",
    "Move a group to a position, voiding its leases",
    "pgtopic group seek orders billing earliest",
    "pgtopic group seek orders billing 1042 --dry-run",
    "pgtopic group seek orders billing 2030-01-31T09:00:00Z",
  )
    .argument("<position>", `earliest, latest, a message id, ${TIME_FORMS}`, position)
    .option("--dry-run", "change nothing, and say how many messages would be replayed and abandoned")
    .action(withSession(async (session, topic: string, name: string, to: Position, options: { dryRun?: true }) => {
      const counts = await session.client.groups.seek(topic, name, to, { dryRun: options.dryRun ?? false });
      const effect = `replay ${count(counts.replayed, "message")} and abandon ${counts.abandoned}`;
      if (options.dryRun) {
        return await session.print(counts, `Group ${toJson(name)} would resume from id ${counts.id}, ${effect}.`);
      }
      note(`The group resumes from id ${counts.id}, to ${effect}.`);
      await report(session, "Moved", topic, name);
    }));

  subcommand(
    group,
    "replay-skipped <topic> <group>",
    "Deliver the messages that a group skipped and whose type it now lists",
    "pgtopic group replay-skipped orders billing",
  )
    .option("--dry-run", "change nothing, and say how many")
    .action(withSession(async ({ client, print }, topic: string, name: string, options: ReplayOptions) => {
      const replayed = await client.groups.replaySkipped(topic, name, options);
      const will = options.dryRun ? "would" : "will";
      const why = replayed === 0 ? " A type is replayed only once the group's consumers list it." : "";
      await print({ replayed }, `Group ${toJson(name)} ${will} receive ${count(replayed, "skipped message")}.${why}`);
    }));

  addLimit(group);
  addJobs(group);

  subcommand(
    group,
    "tenants <topic> <group>",
    "List the tenants with the most messages waiting",
    "pgtopic group tenants mail sender",
  )
    .option("--limit <count>", "at most this many (default: 10)", wholeNumber(1))
    .action(withSession(async ({ client, printTable }, topic: string, name: string, options: TenantsOptions) => {
      await printTable(await client.groups.tenants(topic, name, options), {
        tenant: (row) => row.tenant,
        waiting: (row) => row.waiting,
        "oldest id": (row) => row.oldestId,
        since: (row) => row.since,
      }, "No tenant waits.");
    }));

  subcommand(group, "pause <topic> <group>", "Stop a group's new claims", "pgtopic group pause orders billing")
    .action(withSession(async (session, topic: string, name: string) => {
      await session.client.groups.pause(topic, name);
      await report(session, "Paused", topic, name);
    }));

  subcommand(group, "resume <topic> <group>", "Let a paused group go on", "pgtopic group resume orders billing")
    .action(withSession(async (session, topic: string, name: string) => {
      await session.client.groups.resume(topic, name);
      await report(session, "Resumed", topic, name);
    }));

  subcommand(
    group,
    "delete <topic> <group>",
    "Forget a group's position, retries and dead letters",
    "pgtopic group delete orders billing --yes",
  )
    .option("-y, --yes", "do not ask")
    .action(
      withSession(async ({ client, label, print, stop }, topic: string, name: string, options: { yes?: true }) => {
        const what = `group ${toJson(name)} of topic ${toJson(topic)}`;
        await confirm(`delete ${what} in ${label}`, options.yes, stop);
        await client.groups.delete(topic, name);
        await print({ deleted: name }, `Deleted ${what}.`);
      }),
    );
}

export async function findGroup({ client }: Session, topic: string, name: string): Promise<Group | undefined> {
  return (await client.groups.list(topic)).find((group) => group.name === name);
}

async function report(session: Session, verb: string, topic: string, name: string): Promise<void> {
  const group = await findGroup(session, topic, name);
  await session.print(
    group ?? null,
    `${verb} group ${toJson(name)}, with a lag of ${count(group?.lag ?? 0, "message")}.`,
  );
}
