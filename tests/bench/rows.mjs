// What the sections are written with.
//
// A side names a contender, and may change the case's `params` and cap its `runs`. A row shows the `metric` of its
// `subject` beside that of its `others`. Each of its `ratios` divides the subject's median by the best one `against`
// it. A goal is a floor, or a ceiling where `lower` is better; `limit` and `floor` bound the figure itself.
// A row with `series` also keeps the samples of its subject's last run, for a chart over time.
//
// A side that is a `variantOf` another does the same work in another `way`. Each row quotes the better of the two.

/** The job queues, which can run every case of produce and drain. */
export const QUEUE_PEERS = ["pg-boss", "graphile-worker", "bullmq"];
export const QUEUES = ["pgtopic", ...QUEUE_PEERS, "sql"];
/** With those that take part only in a section of their own. */
export const PEERS = [...QUEUE_PEERS, "emmett", "dbos"];
export const CONTENDERS = ["pgtopic", ...PEERS, "sql"];

export const RATE = "msg/s";
export const figure = (number) => number.toLocaleString("en");
export const sidesOf = (contenders) => Object.fromEntries(contenders.map((contender) => [contender, { contender }]));

/** A row that sets pgtopic against the better peer. */
export function versus(name, title, metric, unit, { goal, ofSql, others = [...QUEUE_PEERS, "sql"], ...rest } = {}) {
  const ratios = [{ against: others.filter((side) => PEERS.includes(side)), goal }];
  if (ofSql) ratios.push({ against: ["sql"], goal: ofSql });
  return { name, title, metric, unit, lower: unit !== RATE, subject: "pgtopic", others, ratios, ...rest };
}

/** A row that sets pgtopic against itself. */
export function beside(
  name,
  title,
  metric,
  unit,
  subject,
  baseline,
  { goal, limit, floor, lower = unit !== RATE } = {},
) {
  const ratios = baseline ? [{ against: [baseline], goal }] : [];
  const others = baseline ? [baseline] : [];
  return { name, title, metric, unit, lower, subject, others, ratios, limit, floor };
}
