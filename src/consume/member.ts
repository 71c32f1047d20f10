import type { Log } from "../model/logger.ts";
import type { GroupStore, Store } from "../model/store.ts";
import type { ConsumerSettings } from "./options.ts";

/** One member of a consumer group: what claiming and settling need to know. */
export interface Member {
  readonly store: Pick<Store, "embedded" | "isClosed">;
  readonly group: GroupStore;
  /** The topic's name, as the consumer was given it. */
  readonly topic: string;
  readonly settings: ConsumerSettings;
  readonly log: Log;
}

/** The fields of every log line about the group. */
export function logFields({ topic, settings }: Member): { topic: string; group: string } {
  return { topic, group: settings.group };
}
