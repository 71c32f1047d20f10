import type { Cluster } from "./cluster.ts";
import type { Fleet } from "./fleet.ts";
import { LEASE_MS, PRODUCERS, QUERY_TIMEOUT_MS } from "./plan.ts";
import type { Watch } from "./watch.ts";

export interface Scene {
  cluster: Cluster;
  fleet: Fleet;
  watch: Watch;
  pick<Item>(items: readonly Item[]): Item;
}

const member = ({ fleet, pick }: Scene, roles: readonly string[]) =>
  pick(fleet.members.filter(({ role }) => roles.includes(role)));

const someLinks = ({ cluster, pick }: Scene) => [...cluster.proxy.links].filter(() => pick([true, false]));

/** The process stays frozen until the others have shown that they get on without it. */
const freeze = (scene: Scene, roles: readonly string[]) =>
  scene.fleet.freeze(member(scene, roles), () => scene.watch.resumed());

/** Waits until a request has sprung each trap. */
const sprung = ({ watch }: Scene, traps: Promise<void>[]) => watch.within("a trap springs", Promise.all(traps));

// What marks a request on the wire. Each driver spells the ends of a transaction in its own way.
const PRODUCES = ['"by":"calls"', '"by":"resends"'];
const COMMITS = [...PRODUCES, "commit\0", "COMMIT\0"];
const BEGINS = ["begin \0", "BEGIN\0"];

export const FAULTS: Record<string, (scene: Scene) => unknown> = {
  "kill-producer": (scene) => scene.fleet.kill(member(scene, PRODUCERS)),
  "kill-consumer": (scene) => scene.fleet.kill(member(scene, ["consumer"])),
  "freeze-producer": (scene) => freeze(scene, [...PRODUCERS, "operator"]),
  "freeze-consumer": (scene) => freeze(scene, ["consumer"]),
  "terminate-backends": ({ cluster }) => cluster.terminate(0.5),
  "crash-server": ({ cluster }) => cluster.crash(),
  "fail-over": ({ cluster }) => cluster.failOver(),
  "cut-connections": (scene) => someLinks(scene).forEach((link) => link.cut()),
  "stall-connections": (scene) => someLinks(scene).forEach((link) => link.stall()),

  "cut-after-commit": (scene) => sprung(scene, COMMITS.map((marker) => scene.cluster.proxy.loseReply(marker, "cut"))),
  "stall-after-commit": (scene) =>
    sprung(scene, COMMITS.map((marker) => scene.cluster.proxy.loseReply(marker, "stall"))),

  // A produce arrives after it has been sent again, and a transaction begins after its lease was taken over.
  "delay-requests": (scene) => {
    const delay = (ms: number) => (marker: string) => scene.cluster.proxy.trap(marker, (link) => link.stall(ms));
    return sprung(scene, [
      ...PRODUCES.map(delay(QUERY_TIMEOUT_MS + 500)),
      ...[...BEGINS, ...BEGINS, ...BEGINS].map(delay((LEASE_MS + QUERY_TIMEOUT_MS) / 2)),
    ]);
  },
};
