// Usage: node tools/postgres-directory.mjs 18. Prints a value for POSTGRES_BIN, after installing that version if need be.

import process from "node:process";
import { postgresDirectory } from "./programs.mjs";

try {
  console.log(postgresDirectory(process.argv[2]));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
