/** What the router and pgtopic/nats need of a client beyond its public methods. */
import type { GroupSettings } from "./model/lease.ts";
import type { Lifetime } from "./model/lifetime.ts";
import type { GroupStore, Store } from "./model/store.ts";
import type { Context } from "./postgres/context.ts";
import type { Wakeups } from "./postgres/store/wakeups.ts";
import type { Append } from "./produce/producer.ts";

export interface ClientInternals {
  readonly context: Context;
  readonly lifetime: Lifetime;
  readonly store: Store;
  readonly wakeups: Wakeups;
  /**
   * The producer or consumer that `create` makes, which it must do at once, uses these in place of the store. So it can
   * be made by the client's public method, and through whatever wraps that.
   */
  substitute<Made>(parts: Substitutes, create: () => Made): Made;
}

export interface Substitutes {
  append?: Append;
  group?(settings: GroupSettings): GroupStore;
}

/** A registered symbol, so that it survives `{ ...client }`, and is the same in the ESM and CommonJS builds. */
const INTERNALS = /* @__PURE__ */ Symbol.for("pgtopic.internals");

/** To be spread into a client. It holds a function, so that logging the client does not print the driver's settings. */
export function withInternals(internals: ClientInternals): object {
  return { [INTERNALS]: () => internals };
}

export function internalsOf(client: object): ClientInternals {
  const internals = (client as { [INTERNALS]?: () => ClientInternals })[INTERNALS];
  // The fault is the server's, and must not reach a caller as a 400.
  if (!internals) throw new Error("This needs a client that createClient has made, or a spread copy of one");
  return internals();
}
