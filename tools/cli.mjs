// Usage: npm run -s cli -- <arguments of pgtopic>. Runs the command line from its source.

import { installIfNeeded } from "./bootstrap.mjs";

installIfNeeded();
await import("tsx");
await import("../src/cli/main.ts");
