import type { Command } from "commander";
import { subcommand } from "../help.ts";
import { withSession } from "../session.ts";

export function addMigrate(program: Command): void {
  subcommand(
    program,
    "migrate",
    "Create or upgrade the schema",
    "pgtopic migrate --database-url postgres://localhost/app",
  )
    .action(withSession(async ({ client, label, print }) => {
      await client.migrate();
      await print({ migrated: true }, `The schema of ${label} is up to date.`);
    }));
}
