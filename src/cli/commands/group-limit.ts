import { type Command, InvalidArgumentError, Option } from "commander";
import type { FlowLimits, GroupLimits } from "pgtopic";
import { formatDuration, parseDuration } from "../../util/duration.ts";
import { usageError } from "../errors.ts";
import { toJson } from "../format.ts";
import { subcommand } from "../help.ts";
import { withSession } from "../session.ts";
import { wholeNumber } from "../values.ts";

type Rate = Required<FlowLimits<number>>["rate"];

interface Options {
  rate?: Rate;
  inFlight?: number;
  tenantRate?: Rate;
  tenantInFlight?: number;
  tenantTurns?: true;
  clear?: true;
}

export function addLimit(group: Command): void {
  subcommand(
    group,
    "limit <topic> <group>",
    "Replace a group's limits, also while its consumers run: those left out are cleared",
    "pgtopic group limit mail sender --rate 10/s --in-flight 8",
    "pgtopic group limit mail sender --tenant-rate 100/5m --tenant-in-flight 2",
    "pgtopic group limit mail sender --clear",
  )
    .option("--rate <count/period>", "the most deliveries in any such period, as in 10/s or 100/5m", rate)
    .option("--in-flight <count>", "the most messages leased at once", wholeNumber(1))
    .option("--tenant-rate <count/period>", "as --rate, for each tenant", rate)
    .option("--tenant-in-flight <count>", "as --in-flight, for each tenant", wholeNumber(1))
    .option("--tenant-turns", "take tenants in turn, as any limit for tenants does")
    .addOption(
      new Option("--clear", "remove all limits")
        .conflicts(["rate", "inFlight", "tenantRate", "tenantInFlight", "tenantTurns"]),
    )
    .action(withSession(async ({ client, print }, topic: string, name: string, options: Options) => {
      const limits = toLimits(options);
      await client.groups.limit(topic, name, limits);
      const text = limitsText(limits);
      await print({ name, limits }, `Group ${toJson(name)} now has ${text ? `the limits: ${text}` : "no limits"}.`);
    }));
}

function rate(text: string): Rate {
  const [, max, period = ""] = /^\s*(\d+)\s*\/\s*(.+?)\s*$/.exec(text) ?? [];
  // In 10/s and 10/minute the period is a unit alone.
  const per = parseDuration(/^\d/.test(period) ? period : `1${period}`) ?? parseDuration(period);
  if (per && Number(max) >= 1) return { max: Number(max), per };
  throw new InvalidArgumentError("Expected a count of 1 or more and a period, as in 10/s, 100/5m or 5000/day.");
}

function toLimits(options: Options): GroupLimits<number> {
  if (Object.keys(options).length === 0) {
    throw usageError("No limit was given", "Add one, as in --rate 10/s, or --clear. `pgtopic group list` shows them.");
  }
  const { rate, inFlight, tenantRate, tenantInFlight, tenantTurns } = options;
  const byTenant = tenantRate ?? tenantInFlight ?? tenantTurns;
  return { rate, inFlight, tenant: byTenant ? { rate: tenantRate, inFlight: tenantInFlight } : undefined };
}

/** `null` if there are none. */
export function limitsText({ tenant, ...ofGroup }: GroupLimits<number>): string | null {
  const flowText = ({ rate, inFlight }: FlowLimits<number>): string =>
    [rate && `${rate.max}/${formatDuration(rate.per)}`, inFlight && `${inFlight} in flight`].filter(Boolean).join(", ");
  return [flowText(ofGroup), tenant && `each tenant ${flowText(tenant) || "in turn"}`].filter(Boolean).join("; ") ||
    null;
}
