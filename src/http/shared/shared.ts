/** What the requests to one router share. */
import { getRuntimeKey } from "hono/adapter";
import type { Client } from "../../client.ts";
import { type ClientInternals, internalsOf } from "../../client-internals.ts";
import { PageCache } from "../sse/page-cache.ts";
import { Streams } from "../sse/streams.ts";
import { Appends } from "./appends.ts";
import type { LongPolls } from "./long-polls.ts";
import { RefCounted } from "./ref-counted.ts";
import { TopicByName, type TopicCache } from "./topic-by-name.ts";

/** For the requests that were given the same client. */
export interface Shared extends ClientInternals {
  topic(name: string): TopicByName;
  readonly appends: Appends;
  readonly longPolls: RefCounted<LongPolls>;
  readonly streams: Streams;
}

export function createSharing(): (client: Client) => Shared {
  const topics: TopicCache = new Map();
  const pages = new PageCache();
  const byClient = new WeakMap<ClientInternals, Shared>();
  return (client) => {
    const internals = internalsOf(client);
    let shared = byClient.get(internals);
    if (shared) return shared;
    shared = {
      ...internals,
      topic: (name) => new TopicByName(internals.context, name, topics),
      appends: new Appends(internals),
      longPolls: new RefCounted((polls) => polls.close()),
      streams: new Streams(internals, pages),
    };
    // A Worker's I/O and timers end with the request that started them, so no other request may depend on them.
    if (getRuntimeKey() !== "workerd") byClient.set(internals, shared);
    return shared;
  };
}
