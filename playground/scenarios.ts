/** Every scenario, by its number. They are listed, not found on disk, so that a bundle can hold them. */
import * as produceAndConsume from "./scenarios/01-produce-and-consume.ts";
import type { Scenario } from "./stage.ts";

export const scenarios: ReadonlyMap<string, Scenario> = new Map<string, Scenario>([
  ["01", produceAndConsume],
]);
