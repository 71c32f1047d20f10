// The core of the behaviour suite through the remote client, on one backend. `npm run test:remote` runs all of it.
import { backends } from "../support/databases.ts";
import "./detour.ts";

backends.splice(0, backends.length - 1);
await import("../app/topic.behaviour.test.ts");
await import("../app/histories.behaviour.test.ts");
await import("../consume/consume.behaviour.test.ts");
await import("../consume/retries.behaviour.test.ts");
