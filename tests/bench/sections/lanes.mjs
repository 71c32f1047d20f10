import { beside, figure } from "../rows.mjs";

const side = (label, params) => ({ contender: "pgtopic", label, params });

export function lanes(sized) {
  const count = sized(1_000_000);
  const urgent = (name, title, limits) => ({
    name,
    workload: "lanes#urgent",
    params: { count, rounds: sized(1000), limits },
    sides: { high: side(undefined, { priority: "high" }), plain: side("with no priority") },
    note: "Each round produces one message behind the backlog, and pulls ten. A claim's time is the median.",
    rows: [
      beside(`${name}-late`, `${title}: not first in the next claim`, "overtaken", "messages", "high", null, {
        limit: 0,
      }),
      beside(`${name}-claim`, `${title}: that claim`, "claim", "ms", "high", "plain", { goal: 2 }),
    ],
  });
  return [
    urgent("urgent", `urgent, behind ${figure(count)}`),
    urgent("urgent-limited", "the same under a rate", { rate: { max: 1_000_000, per: "1s" } }),
    {
      name: "expired",
      workload: "lanes#expired",
      params: { count },
      sides: { normal: side(), high: side("all high", { priority: "high" }) },
      note: "The group may start 10 messages a second.",
      rows: [
        beside(
          "expired-arrival",
          `a message behind ${figure(count)} expired ones runs`,
          "arrival",
          "ms",
          "normal",
          null,
          { limit: 3000 },
        ),
        beside("expired-high", "the same in the high lane", "arrival", "ms", "high", null),
      ],
    },
  ];
}
