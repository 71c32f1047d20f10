// Usage: node tools/chaos.mjs [--short] [--messages N] [--faults N] [--seed N] [--only a,b]

import process from "node:process";
import { installIfNeeded, runNode } from "./bootstrap.mjs";

installIfNeeded();
process.exitCode = await runNode(["--import=tsx", "tests/chaos/main.ts", ...process.argv.slice(2)]);
