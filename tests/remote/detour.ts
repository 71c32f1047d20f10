/** Importing this sends the behaviour tests through the remote client, to a router in this process. */
import { createApiRouter } from "pgtopic/hono";
import { createRemoteClient } from "pgtopic/remote";
import { LIMITS } from "../../src/model/limits.ts";
import { takeDetour } from "../support/detour.ts";

takeDetour({
  name: "the remote client",
  connects: false,
  open(client, { logger, onError, queryTimeout }) {
    const auth = { tokens: [{ token: "t", scopes: ["read", "produce", "consume"] as const }] };
    const router = createApiRouter({ client, auth, logger, maxBodyBytes: LIMITS.batchBytes });
    return createRemoteClient({
      url: "http://router",
      token: "t",
      fetch: router.request,
      logger,
      onError,
      queryTimeout,
    });
  },
  skips: {
    "the router's bound is lower": ["claims are bounded in bytes"],
    "it counts the direct client's statements": [
      "produce, claim and settle take one statement each",
      "shares statements among concurrent calls",
    ],
    "a remote client knows a topic by its name alone": ["renames a topic under running", "destroys a topic with all"],
    "the router withholds the database's own error": ["works with ids beyond 2^31"],
  },
});
