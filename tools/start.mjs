import process from "node:process";
import { installIfNeeded, runNode } from "./bootstrap.mjs";

installIfNeeded();
process.exitCode = await runNode(["--import", "tsx", "playground/run.ts", ...process.argv.slice(2)]);
