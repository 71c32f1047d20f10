/** Warnings that say why a group's messages wait on purpose. */
import type { WaitState } from "../groups/waiting.ts";
import type { FlowLimits, GroupLimits } from "../model/group-limits.ts";
import { formatDuration } from "../util/duration.ts";
import { counted, quote } from "../util/text.ts";
import type { HealthWarning, WarningCode } from "./warning.ts";

export function waitingWarnings(group: string, limits: GroupLimits<number>, state: WaitState): HealthWarning[] {
  const { reached, breakerOpen, heldKeys } = state;
  const warnings: HealthWarning[] = [];
  const warn = (code: WarningCode, problem: string, hint: string): void =>
    void warnings.push({ code, group, message: `Group ${quote(group)} ${problem}`, hint });
  const raise = "This is the limit at work. If the lag keeps growing, raise it with groups.limit.";
  if (reached?.rate) warn("LIMIT_REACHED", `waits for its ${describe({ rate: limits.rate })}`, raise);
  if (reached?.inFlight) warn("LIMIT_REACHED", `waits for its ${describe({ inFlight: limits.inFlight })}`, raise);
  if (reached?.tenants) {
    const { tenants, examples } = reached;
    const names = examples.map(quote).join(", ") + (tenants > examples.length ? ", …" : "");
    const problem = `has ${counted(tenants, "tenant")} (${names}) waiting for a tenant's ${describe(limits.tenant!)}`;
    warn("LIMIT_REACHED", problem, raise);
  }
  if (breakerOpen) {
    warn(
      "BREAKER_OPEN",
      "has a consumer whose breaker is open, because its handler kept failing",
      "retries.list shows the errors. Messages use no attempts meanwhile, and it closes when a probe succeeds.",
    );
  }
  if (heldKeys > 0) {
    warn(
      "KEYS_HELD",
      `has ${counted(heldKeys, "key")} held by a dead letter, and delivers no later message of such a key`,
      "deadLetters.list shows the keys. Redrive their dead letters once the cause is mended, or discard them.",
    );
  }
  return warnings;
}

function describe({ rate, inFlight }: FlowLimits<number>): string {
  const parts = [
    rate && `rate of ${rate.max} per ${formatDuration(rate.per)}`,
    inFlight && `limit of ${inFlight} in flight`,
  ];
  return parts.filter(Boolean).join(" or ");
}
