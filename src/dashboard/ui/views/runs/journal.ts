/** The workflows' own journal, on the router's routes. The page folds and changes a run as the library does. */
import { PgTopicError } from "../../../../model/errors.ts";
import { Journal, type JournalTopic } from "../../../../workflow/journal.ts";
import { type Entry, TYPES } from "../../../../workflow/messages.ts";
import { type Api, ApiError, type LogMessage, path, query } from "../../api.ts";

export type RunMessage = Entry & { id: number; key: string; createdAt: Date };

/** Leaves out whatever else has been produced to the topic. */
export function runMessages(messages: LogMessage[]): RunMessage[] {
  return messages
    .filter(({ key, name, version, payload }) =>
      key?.includes("/") && Object.hasOwn(TYPES, name ?? "") && version === 1 && payload instanceof Object
    )
    .map((message) => ({ ...message, createdAt: new Date(message.createdAt) }) as unknown as RunMessage);
}

/** `signal` gives what aborts the next load. */
export function openJournal(api: Api, topic: string, runKey: string, signal?: () => AbortSignal): Journal {
  // The query can hold any key, and the path cannot.
  const history = path`/topics/${topic}/keys/-/history`;
  const routes: Record<keyof JournalTopic, unknown> = {
    async load(key: string, { after }: { after?: number }): Promise<object> {
      const stop = signal?.();
      const loaded = await api.get<{ messages: LogMessage[] }>(history + query({ key, after }), stop);
      stop?.throwIfAborted();
      return { ...loaded, messages: runMessages(loaded.messages) };
    },
    append(key: string, typed: { type: object }[], { expect }: { expect: number | null }): Promise<unknown> {
      const messages = typed.map(({ type, ...message }) => ({ ...type, ...message }));
      return api.send("POST", history + query({ key }), { expect, messages }).catch((error: unknown) => {
        const hasLostRace = error instanceof ApiError && error.status === 409;
        throw hasLostRace ? new PgTopicError("KEY_CONFLICT", error.message, { hint: "" }) : error;
      });
    },
    produce: (type: object, payload: unknown, { key, idempotencyKey }: Record<string, unknown>) =>
      api.send("POST", path`/topics/${topic}/messages`, { ...type, payload, key, idempotencyKey }),
  };
  return new Journal(routes as JournalTopic, runKey);
}
