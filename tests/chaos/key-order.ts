import { keyOf } from "./plan.ts";

interface KeyState {
  /** The key's messages, in id order. */
  ids: number[];
  /** The place in `ids` of the one that started last. */
  reached: number;
  running: Set<string>;
}

/**
 * Replays the ordered group's ledger. A key may go back, as it does after a crash, but then steps through its messages
 * again: each starts only once the one before it is done, and while no other handler has the key.
 *
 * A process that was frozen beyond its lease still ends the handlers that it had begun, and the one that it was about
 * to begin. JavaScript cannot stop those, so they are excused.
 */
export function checkKeyOrder(
  events: Iterable<string[]>,
  numberOf: ReadonlyMap<number, number>,
  fault: (kind: string, detail: string) => void,
) {
  const keys = new Map<string, KeyState>();
  const places = new Map<number, number>();
  for (const id of [...numberOf.keys()].sort((a, b) => a - b)) {
    const key = keyOf(numberOf.get(id)!);
    if (key === undefined) continue;
    if (!keys.has(key)) keys.set(key, { ids: [], reached: -1, running: new Set() });
    places.set(id, keys.get(key)!.ids.push(id) - 1);
  }

  const done = new Set<number>();
  const frozen = new Set<string>();
  const justThawed = new Set<string>();

  for (const [event, name, idText, , n] of events) {
    if (event === "frozen") frozen.add(name);
    if (event === "thawed" && frozen.delete(name)) justThawed.add(name);
    if (idText === undefined) {
      for (const { running } of keys.values()) running.delete(name);
      continue;
    }
    const id = Number(idText);
    const excused = event === "start" && justThawed.delete(name);
    const state = keys.get(keyOf(Number(n))!);
    if (!state) continue;
    if (event !== "start") {
      state.running.delete(name);
      if (event === "done") done.add(id);
      continue;
    }

    const place = places.get(id)!;
    if (place > state.reached + 1 || (place > 0 && !done.has(state.ids[place - 1]))) {
      fault("out of key order", `id ${id} started in ${name} ahead of id ${state.ids[place - 1]}`);
    }
    state.reached = excused ? Math.max(state.reached, place) : place;
    if (excused) continue;
    const other = [...state.running].find((each) => !frozen.has(each));
    if (other) fault("two handlers of one key at once", `id ${id} started in ${name} while ${other} had its key`);
    state.running.add(name);
  }
}
