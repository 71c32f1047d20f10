/** The store on Postgres. Calls run inside `TopicHandle.use`, which resolves the topic and explains a missing table. */
import { assertFits } from "../../model/entry.ts";
import type { GroupSettings } from "../../model/lease.ts";
import type { GroupStore, Store, TopicStore } from "../../model/store.ts";
import type { Context } from "../context.ts";
import { isConflict, isDriverClosed, toPgTopicError } from "../database-errors.ts";
import { TopicHandle } from "../topic-handle.ts";
import { checkTx } from "../tx-option.ts";
import { append, appendIn } from "./append.ts";
import { claim, type SqlClaim } from "./claim.ts";
import type { GroupHandle } from "./group-handle.ts";
import { getHead, listHeads, withKeyLock } from "./heads.ts";
import { historyLoader } from "./histories.ts";
import { exceededLimit, transactionPool, withLeaseLock } from "./lease-lock.ts";
import { leave } from "./presence.ts";
import { checkIn, extend, settle } from "./settle.ts";
import type { Wakeups } from "./wakeups.ts";

export function sqlStore(context: Context, wakeups: Wakeups): Store {
  return {
    embedded: context.capabilities.embedded,
    topic: (name, accept) => topicStore(context, wakeups, new TopicHandle(context, name, accept)),
    isClosed: isDriverClosed,
  };
}

function topicStore(context: Context, wakeups: Wakeups, handle: TopicHandle): TopicStore {
  return {
    name: handle.name,
    describe: () => handle.use((topic) => Promise.resolve(topic)),
    assertFits,
    retryForMs: context.retryForMs,
    append: (entries, options) => handle.use((topic) => append(context, topic, entries, options)),
    load: historyLoader(context, handle),
    getHead: (key) => handle.read((topic) => getHead(context, topic, key)),
    listHeads: (page) => handle.read((topic) => listHeads(context, topic, page)),
    group: (settings) => groupStore(context, wakeups, handle, settings),
    transactions: context.capabilities.transactions === false ? null : {
      check: checkTx,
      append: (tx, entries) => handle.use((topic) => appendIn(context, tx, topic, entries), tx),
      withKeyLock: (key, work) => handle.read((topic) => withKeyLock(context, topic, key, work)),
    },
  };
}

export function groupStore(
  context: Context,
  wakeups: Wakeups,
  topic: TopicHandle,
  settings: GroupSettings,
): GroupStore<SqlClaim> {
  const group: GroupHandle = { context, topic, settings };
  return {
    claim: (request) => claim(group, request),
    settle: (token, outcomes, mode) => settle(group, token, outcomes, mode),
    extend: (token) => extend(group, token),
    checkIn: (tokens, reports) => checkIn(group, tokens, reports),
    subscribe: (since, wake) => wakeups.subscribe(since.topic.id, wake, since.groupId),
    leave: (presenceId) => leave(context, presenceId),
    transactions: context.capabilities.transactions === false ? null : {
      pool: transactionPool(context),
      withLeaseLock: (claimed, work) => withLeaseLock(group, claimed, work),
      isConflict,
      exceededLimit,
      translate: toPgTopicError,
    },
  };
}
