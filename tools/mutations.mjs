// The safeguards that tools/mutate.mjs takes out, and the checks that must notice.

import { readFileSync } from "node:fs";
import { join } from "node:path";

const suite = (file) => ({ args: ["tools/test.mjs", file], sign: /^\s*✖ (?!failing|\/).*/m });
const simulation = {
  args: ["--import=tsx", "tests/simulation/main.ts", "--seed=1", "--shrink=20", "--postgres"],
  sign: /The simulation failed after these \d+ calls/,
};
const chaos = (faults, sign) => ({ args: ["tools/chaos.mjs", "--messages=0", "--faults=4", `--only=${faults}`], sign });

/** An edit is a file, a text that it holds once, and what replaces it. A check must fail, and print its `sign`. */
export const MUTATIONS = {
  "gap-rule": {
    edits: [[
      "src/postgres/steps/0002/claim-gap.ts",
      "WHERE prepared OR virtual_id = ANY (p_cursor.gap_holders)",
      "WHERE false",
    ]],
    checks: [suite("gaps"), chaos("cut-connections", /VIOLATION: lost.*/)],
  },
  "partition-cache": {
    edits: [[
      "src/postgres/steps/0002/partition-cache.ts",
      "ALTER TABLE ONLY ${schema}.message_log_${topic} ALTER id SET STATISTICS -1;",
      "",
    ]],
    checks: [suite("stale-partitions")],
  },
  "lease-token": {
    edits: [
      [
        "src/postgres/steps/0002/settle.ts",
        "-- Waiting here for",
        `IF NOT EXISTS (SELECT FROM \${schema}.lease_\${topic} WHERE token = p_token) THEN
           p_token := (SELECT token FROM \${schema}.lease_\${topic}
             WHERE group_id = v_cursor.group_id AND ids && p_done LIMIT 1);
         END IF; --`,
      ],
      // Not in the SQL of `hold`, which in the chaos run comes from the previous release's package.
      ["src/postgres/store/lease-lock.ts", "if (!result!.held)", "if (false)"],
    ],
    checks: [suite("leases"), simulation, chaos("delay-requests", /VIOLATION: an effect happened twice.*/)],
  },
  "sorted-locks": {
    edits: [["src/postgres/advisory-lock.ts", "ORDER BY keys.key", ""]],
    checks: [suite("topics.test"), chaos("cut-connections", /VIOLATION: deadlock.*/)],
  },
  "batch-key": {
    edits: [["src/postgres/store/append.ts", "entries, batchKey, sends", "entries, newBatchKey(), sends"]],
    checks: [suite("outages"), chaos("cut-after-commit", /VIOLATION: stored twice.*/)],
  },
  "key-hold": {
    edits: [[
      "src/postgres/steps/0002/claim-park.ts",
      "WHEN key IN (SELECT key FROM busy) THEN",
      "WHEN false THEN",
    ]],
    checks: [suite("keys"), simulation, chaos("kill-consumer", /VIOLATION: out of key order.*/)],
  },
  "silent-producer": {
    edits: [[
      "src/postgres/steps/0002/produce-notify.ts",
      "SELECT 0 FROM pg_locks WHERE",
      "SELECT 0 FROM pg_locks WHERE false AND",
    ]],
    checks: [suite("quiet-period")],
  },
  "replica-wait": {
    edits: [["src/postgres/steps/0002/produce.ts", "key_hash = p_batch_key FOR KEY SHARE", "key_hash = p_batch_key"]],
    checks: [suite("failover"), chaos("fail-over", /VIOLATION: (lost|one id for two).*/)],
  },
  "commit-flush": {
    edits: [[
      "src/postgres/steps/0002/produce.ts",
      "-- This lock tells consumers",
      "PERFORM set_config('synchronous_commit', 'off', true); --",
    ]],
    checks: [suite("failover"), chaos("fail-over", /VIOLATION: (lost|one id for two).*/)],
  },
  "fair-share": {
    edits: [[
      "src/postgres/steps/0002/claim-due.ts",
      "v_share := (p_batch.room + p_cursor.retries_turn::integer) / 2;",
      "",
    ]],
    checks: [
      suite("store/progress"),
      { ...simulation, sign: /too little progress.*/ },
      chaos("cut-connections", /VIOLATION: too little progress.*healthy messages wait.*/),
    ],
  },
  "group-limits": {
    edits: [["src/postgres/steps/0002/claim-limits.ts", ", v_room.rate, v_room.in_flight);", ");"]],
    checks: [
      suite("store/limits"),
      { ...simulation, sign: /over a limit: the group.*/ },
      chaos("cut-connections", /VIOLATION: over the group's rate.*/),
    ],
  },
  "tenant-limits": {
    edits: [[
      "src/postgres/steps/0002/claim-tenants.ts",
      ", room, ${schema}.allowance_r2(rate_window, rate, p_now)) share",
      ", room + 1000) share",
    ]],
    checks: [
      suite("store/limits"),
      { ...simulation, sign: /over a limit: tenant.*/ },
      chaos("cut-connections", /VIOLATION: over a tenant's.*/),
    ],
  },
  "cancel-mark": {
    edits: [["src/postgres/steps/0002/queries.ts", " AND m.cancelled IS NULL", ""]],
    checks: [suite("topics/cancel"), simulation, chaos("cut-connections", /VIOLATION: cancelled and delivered.*/)],
  },
  "cancel-lock": {
    edits: [["src/postgres/steps/0002/cancel.ts", " FOR SHARE SKIP LOCKED", ""]],
    checks: [suite("topics/cancel"), chaos("cut-connections", /VIOLATION: cancelled and delivered.*/)],
  },
  "dead-hold": {
    edits: [["src/postgres/steps/0002/settle-outcomes.ts", "nullif(p_holds AND", "nullif(false AND"]],
    checks: [suite("store/limits"), simulation, chaos("cut-connections", /VIOLATION: out of key order.*in holding.*/)],
  },
  "skipped-rows": {
    edits: [["src/postgres/steps/0002/skipped.ts", "WHERE id > p_cursor.claimed AND", "WHERE false AND"]],
    checks: [suite("consume/names"), simulation, chaos("cut-connections", /VIOLATION: lost.*in late.*/)],
  },
};

/** The file's text after the edit. Throws if the edit no longer matches. */
export function edited(directory, [file, text, replacement]) {
  const parts = readFileSync(join(directory, file), "utf8").split(text);
  if (parts.length !== 2) throw new Error(`${file} must hold this exactly once: ${text}`);
  return parts.join(replacement);
}
