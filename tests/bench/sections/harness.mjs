import { beside, figure, sidesOf, versus } from "../rows.mjs";

export function harness(sized) {
  const tests = Math.max(2, sized(10));
  const last = Math.max(30, sized(500));
  return [{
    name: "unit-tests",
    workload: "unit-tests#unitTests",
    database: "own",
    params: { tests },
    sides: { ...sidesOf(["pgtopic", "pg-boss"]), pgtopic: { contender: "pgtopic", primed: true } },
    note: "The first test includes imports and PGlite's boot, from pgtopic's warm cache; pg-boss has no cache. " +
      `A further test is the mean of ${tests}, each isolated, and includes its clean-up.`,
    rows: [
      versus("first-test", "first passing test", "first", "ms", { goal: 0.5, others: ["pg-boss"] }),
      versus("further-test", "each further test", "further", "ms", { goal: 0.2, others: ["pg-boss"] }),
    ],
  }, {
    name: "large-tests",
    workload: "unit-tests#furtherTests",
    database: "own",
    params: { tests },
    sides: {
      large: { contender: "pgtopic", primed: true, params: { topics: 25, trigger: true } },
      small: { contender: "pgtopic", label: "one topic", params: { topics: 1 } },
    },
    rows: [
      beside("large-test", "a further test with 25 topics and a trigger", "further", "ms", "large", "small", {
        goal: 6,
      }),
    ],
  }, {
    name: "many-tests",
    workload: "unit-tests#furtherTests",
    database: "own",
    params: { tests: 10, topics: 1 },
    sides: {
      late: { contender: "pgtopic", primed: true, params: { after: last - 5 } },
      early: { contender: "pgtopic", label: "the 10th", params: { after: 5 } },
    },
    note: "Each is the mean of the ten tests around it.",
    rows: [
      beside("late-test", `test ${figure(last)} of a process`, "further", "ms", "late", "early", { goal: 1.2 }),
    ],
  }];
}
