/** Keeps messages current while their states are in view. */
import type { InspectedMessage } from "../../../mod.ts";
import { type Api, type LogMessage, path, query, type Wire } from "./api.ts";

export type Inspected = Wire<InspectedMessage>;

export function isInspected(message: LogMessage): message is Inspected {
  return "groups" in message;
}

/** Those that are still in the log, newest first. A reply of large messages may end early, so the rest is asked for. */
export async function inspect(api: Api, topic: string, ids: number[], signal: AbortSignal): Promise<Inspected[]> {
  if (ids.length === 0) return [];
  const found = await api.get<Inspected[]>(path`/topics/${topic}/inspect` + query({ ids: ids.join() }), signal);
  const reached = found.at(-1)?.id ?? 0;
  return [...found, ...await inspect(api, topic, ids.filter((id) => id < reached), signal)];
}
