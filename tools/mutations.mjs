// The safeguards that tools/mutate.mjs takes out, and the checks that must notice.

import { readFileSync } from "node:fs";
import { join } from "node:path";

const sql = (name) => `src/postgres/functions/${name}.sql`;
const suite = (file) => ({ args: ["tools/test.mjs", file], sign: /^\s*✖ (?!failing|\/).*/m, stopsAtSign: true });
const simulation = {
  args: ["tools/run.mjs", "tests/simulation/main.ts", "--seed=1", "--shrink=1", "--postgres"],
  sign: /The simulation failed after these \d+ calls/,
};
const chaos = (faults, sign) => ({
  args: ["tools/run.mjs", "tests/chaos/main.ts", "--messages=0", "--faults=4", `--only=${faults}`],
  sign,
});

/** An edit is a file, a text that it holds once, and what replaces it. A check must fail, and print its `sign`. */
export const MUTATIONS = {
  "gap-rule": {
    edits: [[sql("shared/gaps"), "pid IS NULL OR virtualtransaction = ANY (p_holders)", "false"]],
    checks: [suite("gaps"), chaos("cut-connections", /VIOLATION: lost.*/)],
  },
  "partition-cache": {
    edits: [[sql("topic/as-owner"), "IF v_drawn BETWEEN p_id AND v_known THEN", "IF true THEN"]],
    checks: [suite("stale-partitions")],
  },
  "partition-plan": {
    edits: [[sql("topic/claim"), "claim.types, NULL, p_log => 'pgtopic.message_log_$topic')", "claim.types, NULL)"]],
    checks: [suite("partition-race")],
  },
  "partition-probe": {
    edits: [[sql("topic/draw-ids"), "IF NOT p_can_fail THEN", "IF false THEN"]],
    checks: [suite("stale-partitions")],
  },
  "packed-read": {
    edits: [[sql("shared/pack"), "WHERE isleaf AND", "WHERE false AND"]],
    checks: [suite("packing")],
  },
  "pack-recheck": {
    edits: [["src/upkeep/retention/pack.ts", 'state === "needed")) return undefined', "!state)) return undefined"]],
    checks: [suite("packing")],
  },
  "retention-floor": {
    edits: [["src/upkeep/retention/retention.ts", "&& progress.gap?.isFinal)", "&& progress.gap)"]],
    checks: [suite("retention-races")],
  },
  "lease-token": {
    edits: [[
      sql("topic/settle"),
      "-- Waiting here for",
      `IF NOT EXISTS (SELECT FROM pgtopic.lease_$topic WHERE token = p_token) THEN
           p_token := (SELECT token FROM pgtopic.lease_$topic
             WHERE group_id = settle.group_id AND message_ids && p_done LIMIT 1);
         END IF; --`,
    ], ["src/postgres/store/lease-lock.ts", "if (!result!.locked)", "if (false)"]],
    checks: [suite("leases"), simulation, chaos("delay-requests", /VIOLATION: an effect happened twice.*/)],
  },
  "max-delay": {
    edits: [[sql("shared/max-delay"), "min(coalesce(replacing_since, created_at))", "min(created_at)"]],
    checks: [suite("max-delay")],
  },
  "sorted-locks": {
    edits: [["src/postgres/advisory-lock.ts", "ORDER BY keys.key", ""]],
    checks: [suite("topics.test"), chaos("cut-connections", /VIOLATION: deadlock.*/)],
  },
  "batch-key": {
    edits: [[
      "src/postgres/store/append.ts",
      "{ batchKey, mayRepeat, lockWaitMs: waitMs }",
      "{ batchKey: newBatchKey(), mayRepeat }",
    ]],
    checks: [suite("outages"), chaos("cut-after-commit", /VIOLATION: stored twice.*/)],
  },
  "key-hold": {
    edits: [[sql("topic/park"), "WHEN key IN (SELECT unnest(ARRAY(SELECT key FROM busy))) THEN", "WHEN false THEN"]],
    checks: [suite("keys"), simulation, chaos("kill-consumer", /VIOLATION: out of key order.*/)],
  },
  "leased-keys": {
    edits: [[sql("topic/park"), "IF v_are_free AND claim.leases <> '{}' THEN", "IF false THEN"]],
    checks: [suite("keys"), simulation],
  },
  "silent-producer": {
    edits: [[
      sql("shared/notify"),
      "SELECT 0 FROM pg_catalog.pg_locks WHERE",
      "SELECT 0 FROM pg_catalog.pg_locks WHERE false AND",
    ]],
    checks: [suite("quiet-period")],
  },
  "replica-wait": {
    edits: [[sql("topic/produce"), "key = p_batch_key FOR KEY SHARE", "key = p_batch_key"]],
    checks: [suite("failover"), chaos("fail-over", /VIOLATION: (lost|one id for two).*/)],
  },
  "commit-flush": {
    edits: [[
      sql("topic/draw-ids"),
      "-- This lock tells consumers",
      "PERFORM set_config('synchronous_commit', 'off', true); --",
    ]],
    checks: [suite("failover"), chaos("fail-over", /VIOLATION: (lost|one id for two).*/)],
  },
  "fair-share": {
    edits: [[sql("shared/claim-due"), "v_share := (claim.room + claim.retries_turn::integer) / 2;", ""]],
    checks: [
      suite("store/progress"),
      { ...simulation, sign: /too little progress.*/ },
      chaos("cut-connections", /VIOLATION: too little progress.*healthy messages wait.*/),
    ],
  },
  "group-limits": {
    edits: [[
      sql("shared/claim-stages"),
      "IF claim.limits IS NOT NULL THEN claim := pgtopic.apply_limits(claim); END IF;",
      "",
    ]],
    checks: [
      suite("store/limits"),
      { ...simulation, sign: /over a limit: the group.*/ },
      chaos("cut-connections", /VIOLATION: over the group's rate.*/),
    ],
  },
  "tenant-limits": {
    edits: [[
      sql("topic/serve-tenants"),
      ", room, pgtopic.rate_allowance(rate_window, rate, claim.now)) share",
      ", room + 1000) share",
    ]],
    checks: [
      suite("store/limits"),
      { ...simulation, sign: /over a limit: tenant.*/ },
      chaos("cut-connections", /VIOLATION: over a tenant's.*/),
    ],
  },
  "cancel-mark": {
    edits: [[sql("topic/queries"), "m.cancelled IS NULL AND bound", "bound"]],
    checks: [suite("topics/cancel"), simulation, chaos("cut-connections", /VIOLATION: cancelled and delivered.*/)],
  },
  "cancel-lock": {
    edits: [[sql("shared/cancel"), " FOR SHARE SKIP LOCKED", ""]],
    checks: [suite("topics/cancel"), chaos("cut-connections", /VIOLATION: cancelled and delivered.*/)],
  },
  "delay-order": {
    edits: [[sql("topic/take-ready"), "ORDER BY message_id + shift LIMIT", "ORDER BY message_id LIMIT"], [
      sql("shared/claim-delays"),
      "claim.is_reordered := true;",
      "",
    ]],
    checks: [suite("consume/delays"), simulation],
  },
  "due-retention": {
    edits: [["src/upkeep/retention/pins.ts", "least(${cutoffSql(topic)} + interval '1 us',", "least('infinity',"]],
    checks: [suite("upkeep/retention.test"), simulation],
  },
  "seek-back": {
    edits: [[sql("shared/seek"), "WHERE $3 AND (", "WHERE false AND ("]],
    checks: [suite("consume/delays"), simulation],
  },
  "append-condition": {
    edits: [[sql("topic/produce"), "(NOT fits OR append <>", "(append <>"], [
      sql("topic/produce-one"),
      " AND h.head_id = coalesce(p_expect, h.head_id)",
      "",
    ]],
    checks: [suite("app/histor"), simulation, chaos("cut-connections", /VIOLATION: two appends won.*/)],
  },
  "append-lock": {
    edits: [[sql("topic/produce"), "DO UPDATE SET head_id = 0 WHERE false", "DO NOTHING"]],
    checks: [suite("history-races"), chaos("cut-connections", /VIOLATION: two appends won.*/)],
  },
  "whole-histories": {
    edits: [["src/upkeep/retention/histories.ts", "!keptKeys.has(key)", "key !== undefined"]],
    checks: [suite("upkeep/histories"), simulation],
  },
  "erase-deliveries": {
    edits: [[sql("shared/erase"), "IF v_group.has_rows THEN", "IF false THEN"]],
    checks: [suite("topics/erase"), simulation, chaos("cut-connections", /VIOLATION: left after an erasure.*/)],
  },
  "erase-leased-keys": {
    edits: [[sql("shared/erase"), "AND freed <> '{}'", "AND false"]],
    checks: [suite("topics/erase")],
  },
  "erase-running": {
    edits: [[sql("shared/erase"), "+ message_ids * $2", ""]],
    checks: [suite("topics/erase")],
  },
  "erase-snapshot": {
    edits: [[
      sql("shared/erase"),
      "UPDATE pgtopic.cursor_$topic SET paused = paused RETURNING group_id, leases",
      "SELECT group_id, leases FROM pgtopic.cursor_$topic",
    ]],
    checks: [suite("topics/erase")],
  },
  "workflow-fence": {
    edits: [["src/workflow/activation.ts", 'name === "running")) throw superseded();', "false)) throw superseded();"]],
    checks: [suite("workflow/runs")],
  },
  "workflow-order": {
    edits: [["src/workflow/execution.ts", "index > 0 && this.#ready", "false && this.#ready"]],
    checks: [suite("workflow/steps")],
  },
  "workflow-child": {
    edits: [["src/workflow/children.ts", "=> !start || start.parent", "=> start?.parent"]],
    checks: [suite("workflow/kill")],
  },
  "cancel-commit": {
    edits: [[sql("shared/lock-lease"), "AND (cancelled_ids && $3) IS NOT TRUE", ""]],
    checks: [suite("groups/jobs"), chaos("cut-connections", /VIOLATION: both cancelled and done.*/)],
  },
  "cancel-claim": {
    edits: [[sql("topic/claim"), "IF claim.cancelled_span && claim.due + claim.new THEN", "IF false THEN"]],
    checks: [suite("wait-for"), simulation],
  },
  "cancel-settle": {
    edits: [[sql("topic/settle"), "IF settle.cancelled_ids IS NOT NULL THEN", "IF false THEN"]],
    checks: [suite("wait-for"), simulation],
  },
  "seek-record": {
    edits: [[sql("shared/outcomes"), "abandoned\n    WHERE $3 IS NULL", "abandoned WHERE false"]],
    checks: [suite("wait-for"), simulation],
  },
  "discard-record": {
    edits: [[sql("shared/outcomes"), "ctid = ANY ($1) ON CONFLICT DO NOTHING", "false AND ctid = ANY ($1)"]],
    checks: [suite("wait-for"), simulation],
  },
  "erased-result": {
    edits: [[sql("shared/outcomes"), "WHERE id <@ (TABLE kept)", "WHERE true"]],
    checks: [suite("groups/jobs")],
  },
  "high-gap-rule": {
    edits: [[sql("shared/claim-lanes"), "THEN claim.final_id ELSE", "THEN pgtopic.last_drawn_id(claim.topic_id) ELSE"]],
    checks: [suite("consume/priority"), chaos("cut-connections", /VIOLATION: lost in a lane.*/)],
  },
  "high-once": {
    edits: [[sql("shared/claim-lanes"), "OR (p_id <@ p_high_passed) IS TRUE", ""]],
    checks: [
      suite("consume/priority"),
      suite("simulation/lanes"),
      chaos("cut-connections", /VIOLATION: delivered by two.*/),
    ],
  },
  "high-redeclared": {
    edits: [[sql("shared/claim-lanes"), "IF passed IS NULL THEN RETURN;", "IF true THEN RETURN;"]],
    checks: [suite("consume/priority")],
  },
  "low-retention": {
    edits: [["src/postgres/fragments.ts", "${cursor}.low_from - 1", "NULL"]],
    checks: [suite("consume/priority")],
  },
  "expired-unread": {
    edits: [[sql("shared/claim-scan"), " AND (expires_at <= ($1).now) IS NOT TRUE", ""]],
    checks: [suite("consume/expiry"), suite("simulation/lanes")],
  },
  "expired-retry": {
    edits: [[sql("shared/claim-stages"), "claim := pgtopic.drop_expired(claim);", "claim.has_expired := false;"]],
    checks: [suite("consume/expiry"), suite("simulation/lanes")],
  },
  "expired-in-lease": {
    edits: [["src/consume/lease/open-lease.ts", "!this.#hasExpired(job, now) &&", ""]],
    checks: [suite("consume/expiry")],
  },
  "dead-hold": {
    edits: [[sql("shared/settle-stages"), "nullif(($1).holds_keys AND", "nullif(false AND"]],
    checks: [suite("store/limits"), simulation, chaos("cut-connections", /VIOLATION: out of key order.*in holding.*/)],
  },
  "skipped-rows": {
    edits: [[sql("shared/skipped"), "WHERE id > ($1).claimed_before AND", "WHERE false AND"]],
    checks: [suite("consume/names"), simulation, chaos("cut-connections", /VIOLATION: lost.*in late.*/)],
  },
};

/** The file's text after the edit. Throws if the edit no longer matches. */
export function edited(directory, [file, text, replacement]) {
  const parts = readFileSync(join(directory, file), "utf8").split(text);
  if (parts.length !== 2) throw new Error(`${file} must hold this exactly once: ${text}`);
  return parts.join(replacement);
}
