// Usage: node tools/run.mjs <script> [argument ...]. Runs a script of this repository, also on a fresh clone.

import process from "node:process";
import { installIfNeeded, runNode, scriptArgs } from "./bootstrap.mjs";

const [script, ...args] = process.argv.slice(2);
installIfNeeded();
process.exitCode = await runNode([...scriptArgs(script), ...args]);
