import { brand } from "../util/kinds.ts";

/** A failed expectation, or a run that would never end. Every test framework reports it as it does any error. */
export class HarnessError extends Error {
  override readonly name: string = "HarnessError";

  static {
    brand(this, "HarnessError");
  }
}
