import assert from "node:assert/strict";
import type { CancelOptions } from "pgtopic";
import type { CommandOf } from "./scenario.ts";
import type { World } from "./world.ts";

type How = CommandOf<"produce">["how"];

const ROLLBACK = new Error("rolled back");
export const HOW = { call: "", commit: " in a transaction", rollback: " rolled back" };

/** Makes the call alone, or in a transaction that commits or rolls back. */
export async function send<Result>(
  world: World,
  how: How,
  call: (options: CancelOptions) => Promise<Result>,
): Promise<Result> {
  if (how === "call") return await call({});
  let result: Result;
  await world.client.transaction(async (tx) => {
    result = await call({ tx });
    if (how === "rollback") throw ROLLBACK;
  }).catch((error) => assert.equal(error, ROLLBACK));
  return result!;
}
