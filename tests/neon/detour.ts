/** Importing this sends the behaviour tests through Neon's HTTP driver. */
import process from "node:process";
import { neon } from "@neondatabase/serverless";
import { createClient } from "pgtopic";
import { neonAdapter } from "pgtopic/neon";
import { takeDetour } from "../support/detour.ts";
import { startEndpoint } from "./endpoint.ts";

const { url } = await startEndpoint(process.env.TEST_DATABASE_URL!);

takeDetour({
  name: "Neon's HTTP driver",
  connects: true,
  open: (_direct, options) => createClient(neonAdapter(neon(url)), options),
  skips: {
    "it needs LISTEN": [
      "a running consumer wakes when the clock passes",
      "is woken by a produce",
      "a paused group gets nothing",
      "aborts a running handler, whose key waits",
    ],
  },
});
