// Usage: node tools/bench.mjs --help. tests/bench/README.md describes the method.

import process from "node:process";
import { installIfNeeded } from "./bootstrap.mjs";

installIfNeeded();
const { main } = await import("../tests/bench/main.mjs");
try {
  await main(process.argv.slice(2));
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
