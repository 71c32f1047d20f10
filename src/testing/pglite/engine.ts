/** Starts PGlite as the harness needs it. */
import type * as Module from "@electric-sql/pglite";
import type { PGlite, PGliteOptions } from "@electric-sql/pglite";
import { useRealTimers } from "../real-timers.ts";
import { ALARM_SETTINGS, alarms } from "./alarms.ts";
import type { Loaded, Realms } from "./load.ts";
import { Prepared } from "./prepared.ts";
import { SET_ASIDE_SETTINGS } from "./set-aside.ts";

/** The files are in memory already and nothing will be recovered, so large buffers and a full log only cost time. */
export const SETTINGS: string[] = [
  "shared_buffers=16MB",
  "wal_level=minimal",
  "max_wal_senders=0",
  "full_page_writes=off",
  // Otherwise each of the library's statements is planned anew in a process's first five tests.
  "plan_cache_mode=force_generic_plan",
  ...ALARM_SETTINGS,
  ...SET_ASIDE_SETTINGS,
];

export type NotificationListener = (channel: string, payload: string) => void;

export interface Engine {
  readonly pglite: PGlite;
  readonly prepared: Prepared;
  readonly realms: Realms;
  /** Called before the statement that notified resolves. PGlite's own wait for `queueMicrotask`, which may be fake. */
  readonly listeners: Set<NotificationListener>;
}

export async function startEngine({ module, realms }: Loaded, options: PGliteOptions): Promise<Engine> {
  const listeners = new Set<NotificationListener>();
  class Notifying extends module.PGlite {
    override async execProtocolStream(
      ...args: Parameters<PGlite["execProtocolStream"]>
    ): Promise<Module.messages.BackendMessage[]> {
      const messages = await super.execProtocolStream(...args);
      for (const message of messages) {
        if (message instanceof module.messages.CommandCompleteMessage) prepared.notice(message.text);
        if (!(message instanceof module.messages.NotificationResponseMessage)) continue;
        for (const listener of listeners) listener(message.channel, message.payload);
      }
      return messages;
    }
  }
  const pglite = new Notifying({
    ...options,
    startParams: [...module.PGlite.defaultStartParams, ...SETTINGS.flatMap((setting) => ["-c", setting])],
    extensions: { ...options.extensions, pgtopicAlarms: alarms(await useRealTimers()) },
  });
  const prepared = new Prepared(pglite, module);
  await pglite.waitReady;
  return { pglite, prepared, realms, listeners };
}
