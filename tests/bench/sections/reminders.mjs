import { beside, figure, RATE } from "../rows.mjs";

const side = (label, params) => ({ contender: "pgtopic", label, params });

export function snapshot(sized) {
  const rounds = sized(50_000);
  const limits = { inFlight: 10, rate: { max: 1_000_000, per: "1s" } };
  const sides = {
    plain: side("plain"),
    keyed: side("keyed", { options: { key: "key" } }),
    limited: side("limited", { limits }),
    tenants: side("with tenant limits", { limits: { tenant: limits }, options: { tenant: "tenant" } }),
    debounced: side("debounced", { debounce: true }),
    low: side("low", { options: { priority: "low" } }),
    urgent: side("high, expiring and retried once", { options: { priority: "high", expiresIn: "1h" }, retry: true }),
    retried: side("keyed and retried once", { options: { key: "key" }, retry: true }),
  };
  return [{
    name: "snapshot-rounds",
    workload: "reminders#snapshotRounds",
    params: { rounds },
    sides,
    note: `${figure(rounds)} rounds of produce, pull and settle run beside one open snapshot. Pages are the shared ` +
      "buffers of pgtopic's tables and indexes, as a mean over the first or the last 500 rounds.",
    rows: Object.entries(sides).flatMap(([id, { label }]) => [
      beside(`snapshot-${id}-pages`, `${label}: a round at the end`, "last", "pages", id, null),
      beside(`snapshot-${id}`, `${label}: against a round at the start`, "growth", "times", id, null, { limit: 2 }),
    ]),
  }];
}

export function reminders(sized) {
  const count = sized(1_000_000);
  const title = `${figure(count)} reminders`;
  return [{
    name: "reminders-pending",
    workload: "reminders#pending",
    params: { count },
    sides: { pending: side() },
    note: "The five groups start cold, and each has to pass all the reminders to reach the message that is due.",
    rows: [
      beside("reminders-rows", `${title}, five groups: their rows`, "rows", "rows", "pending", null, { limit: 0 }),
      beside("reminders-arrival", "a message behind them arrives", "arrival", "ms", "pending", null, { limit: 3000 }),
      beside("reminders-list", "listing the groups", "pages", "pages", "pending", null, { limit: 2000 }),
    ],
  }, {
    name: "reminders-due",
    workload: "reminders#dueTogether",
    params: { count, keys: sized(10_000) },
    sides: { due: side(undefined, { delayed: true }), plain: side("with no delay") },
    rows: [
      beside("reminders-drain", `${title} due together, in key order`, "rate", RATE, "due", "plain", { goal: 0.5 }),
    ],
  }];
}
