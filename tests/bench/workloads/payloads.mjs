// What exact digits and stripped fields cost the client.

import { Buffer } from "node:buffer";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { Order } from "../contenders/pgtopic.mjs";
import { payload } from "../payload.mjs";
import { median } from "../statistics.mjs";

/** A claim parses this many messages at once. */
const PART = 64;
const ROUNDS = 9;

/** The package does not export them. */
async function importInternals() {
  const stdin = {
    contents: 'export * from "./util/json-digits.ts"; export * from "./produce/stripped.ts";',
    resolveDir: fileURLToPath(new URL("../../../src", import.meta.url)),
  };
  const [{ contents }] = (await build({ stdin, bundle: true, format: "esm", write: false })).outputFiles;
  return import(`data:text/javascript;base64,${Buffer.from(contents).toString("base64")}`);
}

export async function checks({ params: { count } }) {
  const { parseExact, stringifyExact, lacksFields, withoutStripped } = await importInternals();
  const calls = Math.ceil(count / PART / ROUNDS);
  /** `work` handles one part. */
  const nanoseconds = (work) =>
    median(Array.from({ length: ROUNDS }, () => {
      const start = performance.now();
      for (let call = 0; call < calls; call++) work();
      return (performance.now() - start) * 1e6 / calls / PART;
    }));

  const inputs = Array.from({ length: PART }, (_, n) => payload(n));
  const outputs = inputs.map((input) => Order.schema["~standard"].validate(input).value);
  const text = JSON.stringify(inputs.map((input, n) => [1_000_000 + n, 1, Date.now(), input]));
  const withIds = text.replaceAll('"n":', '"id":1500000000000000123,"n":');
  const withHashes = inputs.map((input) => JSON.stringify({ ...input, passwordHash: "s" }));
  const parse = nanoseconds(() => JSON.parse(text));
  return {
    parse,
    digits: Math.max(0, nanoseconds(() => parseExact(text)) - parse),
    fields: nanoseconds(() => inputs.some((input, n) => lacksFields(input, outputs[n]))),
    long: nanoseconds(() => parseExact(withIds)) - parse,
    stripped: nanoseconds(() =>
      withHashes.map((json, n) => withoutStripped(Order, () => parseExact(json), outputs[n], stringifyExact))
    ),
  };
}
