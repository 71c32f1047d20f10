import { describe, it } from "node:test";
import { createHarness, type Harness, type HarnessOptions } from "pgtopic/testing";
import { backends } from "./databases.ts";

// deno-lint-ignore no-explicit-any
export type AnyHarness = Harness<any, any>;
export type Open = (options?: HarnessOptions<unknown, unknown>) => Promise<AnyHarness>;

/** Declares tests that run on the harness's own PGlite and on a server. What a test opens is closed for it. */
export function onEachHarness(
  title: string,
  define: (test: (name: string, body: (open: Open) => Promise<void>) => void, server: boolean) => void,
) {
  for (const { name, server, open: openDatabase } of backends) {
    describe(`${title}, on ${name}`, () => {
      define((name, body) =>
        it(name, async () => {
          const opened: AnyHarness[] = [];
          try {
            await body(async (options) => {
              const harness = await createHarness({ ...options, database: server ? await openDatabase() : undefined });
              opened.push(harness);
              return harness;
            });
          } finally {
            for (const harness of opened) await harness.close();
          }
        }), server);
    });
  }
}
