import { claim as claim1 } from "../steps/0001/claim.ts";
import { hold as hold1 } from "../steps/0001/hold.ts";
import { produce as produce1 } from "../steps/0001/produce.ts";
import { settle as settle1 } from "../steps/0001/settle.ts";
import { system as system1 } from "../steps/0001/system.ts";
import { tables as tables1 } from "../steps/0001/tables.ts";
import { cancel } from "../steps/0002/cancel.ts";
import { checks } from "../steps/0002/checks.ts";
import { claim } from "../steps/0002/claim.ts";
import { claimDelayed } from "../steps/0002/claim-delayed.ts";
import { claimDue } from "../steps/0002/claim-due.ts";
import { claimGap } from "../steps/0002/claim-gap.ts";
import { claimGather } from "../steps/0002/claim-gather.ts";
import { claimLimits } from "../steps/0002/claim-limits.ts";
import { claimNew } from "../steps/0002/claim-new.ts";
import { claimPark } from "../steps/0002/claim-park.ts";
import { claimReply } from "../steps/0002/claim-reply.ts";
import { claimScan } from "../steps/0002/claim-scan.ts";
import { claimState } from "../steps/0002/claim-state.ts";
import { claimTenants } from "../steps/0002/claim-tenants.ts";
import { cursor } from "../steps/0002/cursor.ts";
import { partitionCache } from "../steps/0002/partition-cache.ts";
import { functionPrivileges, systemPrivileges, tablePrivileges } from "../steps/0002/privileges.ts";
import { produce } from "../steps/0002/produce.ts";
import { produceCompaction } from "../steps/0002/produce-compaction.ts";
import { produceIdempotency } from "../steps/0002/produce-idempotency.ts";
import { produceNotify } from "../steps/0002/produce-notify.ts";
import { producePartitions } from "../steps/0002/produce-partitions.ts";
import { queries } from "../steps/0002/queries.ts";
import { rateWindow } from "../steps/0002/rate-window.ts";
import { settle } from "../steps/0002/settle.ts";
import { settleOutcomes } from "../steps/0002/settle-outcomes.ts";
import { skipped } from "../steps/0002/skipped.ts";
import { sqlProduce } from "../steps/0002/sql-produce.ts";
import { streams } from "../steps/0002/streams.ts";
import { system } from "../steps/0002/system.ts";
import { alteredTables, newTables } from "../steps/0002/tables.ts";
import { wrappers } from "../steps/0002/wrappers.ts";
import type { Release, TopicPlaceholders } from "../topic-shape.ts";

type Render = (placeholders: TopicPlaceholders) => string;

function inOrder(...files: Render[]): Render {
  return (placeholders) => files.map((render) => render(placeholders)).join("\n");
}

/** This library's version and migration steps. A step's files import nothing, so no other edit can change them. */
export const RELEASE: Release = {
  version: "0.2.0",
  systemSteps: [
    { name: "baseline", minLibrary: "0.1.0", sql: system1 },
    {
      name: "revision 2",
      minLibrary: "0.1.0",
      sql: (names) => system(names) + rateWindow(names) + sqlProduce(names) + streams(names) + systemPrivileges(names),
    },
  ],
  topicSteps: [
    { name: "baseline", minLibrary: "0.1.0", sql: inOrder(tables1, produce1, settle1, claim1, hold1) },
    {
      name: "revision 2",
      minLibrary: "0.1.0",
      sql: inOrder(
        newTables,
        queries,
        checks,
        partitionCache,
        cursor,
        produce,
        produceIdempotency,
        produceCompaction,
        produceNotify,
        producePartitions,
        cancel,
        claim,
        claimState,
        claimGather,
        claimDelayed,
        claimDue,
        claimNew,
        claimPark,
        claimScan,
        claimGap,
        claimLimits,
        claimTenants,
        claimReply,
        skipped,
        settle,
        settleOutcomes,
        wrappers,
        functionPrivileges,
        alteredTables,
        tablePrivileges,
      ),
    },
  ],
};
