import { beside } from "../rows.mjs";

export function payloads(sized) {
  const row = (metric, title, limit) => beside(`payloads-${metric}`, title, metric, "ns", "pgtopic", null, { limit });
  return [{
    name: "payload-checks",
    workload: "payloads#checks",
    params: { count: sized(640_000) },
    sides: { pgtopic: { contender: "pgtopic" } },
    note: "The client's time for each message of 200 bytes, with no database. A drain of 200,000 messages a second " +
      "has 5,000 ns for each.",
    rows: [
      row("parse", "parsing a claim, with JSON.parse alone"),
      row("digits", "an ordinary payload: the search for long numbers adds", 150),
      row("fields", "an ordinary payload: the search for stripped fields adds to a produce", 300),
      row("long", "a payload with a 64-bit id: keeping its digits adds"),
      row("stripped", "a payload with a stripped field: removing it adds"),
    ],
  }];
}
