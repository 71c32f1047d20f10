import { randomInt } from "node:crypto";
import process from "node:process";
import { Command, InvalidArgumentError } from "commander";
import { EXIT_CODES } from "./failures.ts";
import { FAULTS } from "./faults.ts";

function wholeNumber(text: string) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

function faultNames(text: string) {
  if (text.split(",").every((name) => Object.hasOwn(FAULTS, name))) return text.split(",");
  throw new InvalidArgumentError(`The faults are ${Object.keys(FAULTS).join(", ")}.`);
}

export const options = new Command("npm run chaos --")
  .option("--messages <n>", "at least that many are acknowledged", wholeNumber, 1_000_000)
  .option("--faults <n>", "at least that many faults strike, in rounds spread over the messages", wholeNumber, 100)
  .option("--short", "each kind of fault once, with whatever traffic fits")
  .option("--only <faults>", "these kinds only, with commas between", faultNames, Object.keys(FAULTS))
  .option("--rate <n>", "the most messages a second", wholeNumber, 4500)
  .option("--seed <n>", "repeats the choice of faults, though not their timing", wholeNumber, randomInt(1e9))
  .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT_CODES.rigError))
  .parse().opts();
