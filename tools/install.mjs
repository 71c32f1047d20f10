// Makes the source runnable, before commands that do not do so themselves. `deno task test` needs it too: Deno does not
// find packages that are installed after it has started.

import { installIfNeeded } from "./bootstrap.mjs";

installIfNeeded();
