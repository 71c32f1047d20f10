/** What the router and pgtopic/nats need of a client beyond its public methods. */
import type { WaitFor } from "./groups/wait-for.ts";
import type { Lifetime } from "./model/lifetime.ts";
import type { Store } from "./model/store.ts";
import type { Context } from "./postgres/context.ts";
import type { Wakeups } from "./postgres/store/wakeups.ts";
import type { Append, ProducerDefaults } from "./produce/producer.ts";

export interface ClientInternals {
  readonly context: Context;
  readonly lifetime: Lifetime;
  readonly store: Store;
  readonly wakeups: Wakeups;
  readonly waitFor: WaitFor;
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

const APPEND = /* @__PURE__ */ Symbol.for("pgtopic.append");

/**
 * Defaults for `client.producer`, with which the producer gives its checked messages to `append`. As an argument of the
 * public method, it passes through a wrapper such as `instrument`.
 */
export function appendingTo(append: Append): ProducerDefaults {
  return { [APPEND]: append } as ProducerDefaults;
}

export function appendOf(defaults: ProducerDefaults | undefined): Append | undefined {
  return (defaults as { [APPEND]?: Append } | undefined)?.[APPEND];
}
