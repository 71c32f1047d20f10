/** Judges a run of upkeep by the rules in docs/operations.md: what has to stay has stayed, and the rest has gone. */
import assert from "node:assert/strict";
import type { StoredMessage } from "pgtopic";
import type { State } from "../states.ts";
import type { Group } from "./group.ts";
import { isDelayed, type Log, type Row } from "./log.ts";
import { asStored } from "./pull.ts";

export interface Retention {
  retention: number | null;
  dropUnsettled: boolean;
}

export function judgeRetention(log: Log, groups: Group[], settings: Retention, left: StoredMessage[]): void {
  const leftIds = new Set(left.map(({ id }) => id));
  const hasExpired = ({ cancelled, createdAt, dueAt }: Row) =>
    (cancelled ? createdAt : Math.max(createdAt, dueAt)) + (settings.retention ?? Infinity) <= log.now;
  const keptByGroups = (row: Row) =>
    groups.map((group) => keptByGroup(group, row, settings.dropUnsettled)).find(Boolean);
  const isDoubtful = (row: Row) =>
    groups.some((group) => group.owed.get(row.id)?.doubtful || (isDelayed(row) && group.expectsFrom <= row.dueAt));
  for (const row of [...log.rows.values()]) {
    const expired = hasExpired(row);
    const history = log.history(row.key);
    assert.ok(
      history.every(({ id }) => leftIds.has(id) === leftIds.has(row.id)),
      `part of the history of ${row.key} is left`,
    );
    const reason = keptByCompaction(log, row, left) ?? keptByGroups(row) ??
      (history.some((other) => !hasExpired(other) || keptByGroups(other)) ? "retention spares a history" : undefined);
    if (leftIds.has(row.id)) {
      if (!expired && row.createdAt + (settings.retention ?? Infinity) <= log.now) {
        log.reach("retention counts from the due time");
      }
      if (!expired) continue;
      if (reason) log.reach(reason);
      const doubtful = [row, ...history].some(isDoubtful);
      assert.ok(reason || doubtful, `message ${row.id} has expired and nothing keeps it, yet it is still there`);
      continue;
    }
    assert.ok(expired, `message ${row.id} was removed before its time`);
    assert.ok(!reason, `message ${row.id} was removed, although ${reason}`);
    log.reach(log.isHead(row) ? "retention removes a tombstone" : "retention removes a row");
    log.remove(row);
    for (const group of groups) {
      const message = group.owed.get(row.id);
      if (message && settings.dropUnsettled) log.reach("retention drops an unsettled message");
      // An expired lease counts its messages until it ends, though no longer as retrying.
      if (message?.state === "leased") message.failed = false;
      else group.owed.delete(row.id);
    }
  }
  const delayOf = ({ dueAt }: Row) => dueAt > log.now && { deliverAt: new Date(dueAt) };
  assert.deepEqual(
    left,
    [...log.rows.values()].map((row) => ({ ...asStored(row), cancelled: row.cancelled, ...delayOf(row) })),
  );
}

function keptByCompaction(log: Log, row: Row, left: StoredMessage[]): State | undefined {
  if (!log.isHead(row)) return undefined;
  if (row.payload !== null) return "retention spares a current value";
  const coversOlder = left.some(({ key, version }) => key === row.key && version < row.version);
  return coversOlder ? "retention spares a tombstone over an older version" : undefined;
}

function keptByGroup(group: Group, { id }: Row, dropUnsettled: boolean): State | undefined {
  const lease = [...group.leases.values()].find(({ messages }) => messages.some(({ row }) => row.id === id));
  if (lease && (!dropUnsettled || lease.expiresAt > group.log.now)) return "retention spares a leased row";
  if (dropUnsettled) return undefined;
  if (id > group.claimed) return "retention spares an unread row";
  const message = group.owed.get(id);
  if (!message || message.doubtful) return undefined;
  return message.state === "dead" ? "retention spares a dead letter" : "retention spares a waiting row";
}
