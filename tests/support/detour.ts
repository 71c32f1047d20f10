/** Runs the behaviour tests through another kind of client. What that client lacks stays on the direct one. */
import type { Client, ClientOptions } from "pgtopic";
import type { RemoteClient } from "pgtopic/remote";

export interface Detour {
  name: string;
  /** It has its own connection to the server, so it cannot use PGlite, or a database that a test watches. */
  connects: boolean;
  /** A client on the same schema. `options` are those of the direct one. */
  open(direct: Client, options: ClientOptions): RemoteClient;
  /** The starts of the titles of tests that cannot hold through it, by reason. */
  skips: Record<string, string[]>;
}

let detour: Detour | undefined;

/** Call it before any test is declared. */
export function takeDetour(chosen: Detour) {
  detour = chosen;
}

/** What a test that runs on each backend is declared with. */
export const plan = {
  includes: ({ server }: { server: boolean }) => server || !detour?.connects,
  place: ({ name }: { name: string }) => detour ? `${name} through ${detour.name}` : name,
  skip: (title: string) =>
    Object.entries(detour?.skips ?? {}).find(([, starts]) => starts.some((start) => title.startsWith(start)))?.[0],
};

export function detoured<Direct extends Client>(direct: Direct, options: ClientOptions, isWatched = false): Direct {
  if (!detour || (isWatched && detour.connects)) return direct;
  const other = detour.open(direct, options) as Client;
  return {
    ...direct,
    close: () => other.close().then(direct.close),
    topics: { ...direct.topics, read: other.topics.read, tail: other.topics.tail },
    groups: { ...direct.groups, waitFor: other.groups.waitFor },
    producer(...args) {
      const [near, far] = [direct.producer(...args), other.producer(...args)];
      return {
        produce: (payload, given) => (given?.tx ? near : far).produce(payload, given),
        produceBatch: (messages, given) => (given?.tx ? near : far).produceBatch(messages, given),
      };
    },
    topic(definition) {
      const [near, far] = [direct.topic(definition), other.topic(definition)];
      return {
        ...far,
        register: near.register,
        group: near.group,
        load: (key, given) => (given?.tx ? near : far).load(key, given),
        append: (key, messages, given) => (given?.tx ? near : far).append(key, messages, given),
        produce: (type, payload, given) => (given?.tx ? near : far).produce(type, payload, given),
        produceBatch: (messages, given) => (given?.tx ? near : far).produceBatch(messages, given),
      };
    },
    consumer: (topic, types, given) => (given?.transactional ? direct : other).consumer(topic, types, given),
    kv: (...args) => ({ ...direct.kv(...args), get: other.kv(...args).get }),
  } satisfies Client;
}
