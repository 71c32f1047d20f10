/** Every scenario, by its number. They are listed, not found on disk, so that a bundle can hold them. */
import * as produceAndConsume from "./scenarios/01-produce-and-consume.ts";
import * as configHistory from "./scenarios/02-config-history.ts";
import * as renameLocking from "./scenarios/03-rename-locking.ts";
import * as versionSkipping from "./scenarios/04-version-skipping.ts";
import * as tablesAndDestroy from "./scenarios/05-tables-and-destroy.ts";
import * as retriesAndDeadLetters from "./scenarios/06-retries-and-dead-letters.ts";
import * as lateCommit from "./scenarios/07-late-commit.ts";
import * as fanOutAndBindings from "./scenarios/08-fan-out-and-bindings.ts";
import * as orderPerKey from "./scenarios/09-order-per-key.ts";
import * as compactionAndKv from "./scenarios/10-compaction-and-kv.ts";
import * as bridge from "./scenarios/11-bridge.ts";
import * as rollingUpgrade from "./scenarios/12-rolling-upgrade.ts";
import * as outboxAndProjection from "./scenarios/13-outbox-and-projection.ts";
import * as replayAndRedrive from "./scenarios/14-replay-and-redrive.ts";
import * as crashAndRecovery from "./scenarios/15-crash-and-recovery.ts";
import * as retention from "./scenarios/16-retention.ts";
import * as schedules from "./scenarios/17-schedules.ts";
import * as overHttp from "./scenarios/18-over-http.ts";
import * as failuresSeen from "./scenarios/19-failures-seen.ts";
import * as namedEvents from "./scenarios/20-named-events.ts";
import * as trigger from "./scenarios/21-trigger.ts";
import * as floodingTenant from "./scenarios/22-flooding-tenant.ts";
import * as debounce from "./scenarios/23-debounce.ts";
import * as remoteAndWebhook from "./scenarios/24-remote-and-webhook.ts";
import * as histories from "./scenarios/25-histories.ts";
import * as erasure from "./scenarios/26-erasure.ts";
import * as priority from "./scenarios/27-priority.ts";
import * as expiry from "./scenarios/28-expiry.ts";
import * as results from "./scenarios/29-results-and-waiting.ts";
import * as cancelling from "./scenarios/30-cancelling-a-job.ts";
import * as workflow from "./scenarios/31-workflow.ts";
import type { Scenario } from "./stage.ts";

export const scenarios: ReadonlyMap<string, Scenario> = new Map<string, Scenario>([
  ["01", produceAndConsume],
  ["02", configHistory],
  ["03", renameLocking],
  ["04", versionSkipping],
  ["05", tablesAndDestroy],
  ["06", retriesAndDeadLetters],
  ["07", lateCommit],
  ["08", fanOutAndBindings],
  ["09", orderPerKey],
  ["10", compactionAndKv],
  ["11", bridge],
  ["12", rollingUpgrade],
  ["13", outboxAndProjection],
  ["14", replayAndRedrive],
  ["15", crashAndRecovery],
  ["16", retention],
  ["17", schedules],
  ["18", overHttp],
  ["19", failuresSeen],
  ["20", namedEvents],
  ["21", trigger],
  ["22", floodingTenant],
  ["23", debounce],
  ["24", remoteAndWebhook],
  ["25", histories],
  ["26", erasure],
  ["27", priority],
  ["28", expiry],
  ["29", results],
  ["30", cancelling],
  ["31", workflow],
]);
