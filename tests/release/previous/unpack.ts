import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { root } from "../../../tools/bootstrap.mjs";

const TARBALL = join(root, "tests/release/previous/pgtopic-0.2.0.tgz");
const SHA256 = "0d313e4e4a33a8cdd506f94ab6fe8e259832b847aca9ce842483579a9d7854b8";

/** Unpacks the previous release into a directory that the caller owns, and links its dependencies to the checkout's. */
export function unpackPreviousRelease(directory: string) {
  const digest = createHash("sha256").update(readFileSync(TARBALL)).digest("hex");
  assert.equal(digest, SHA256, `${TARBALL} has the wrong checksum. The README beside it says how to rebuild it.`);
  execFileSync("tar", ["-xzf", TARBALL, "-C", directory]);

  const unpacked = join(directory, "package");
  const manifest = JSON.parse(readFileSync(join(unpacked, "package.json"), "utf8"));
  for (const name of [...Object.keys(manifest.dependencies), "@nats-io/jetstream"]) {
    const link = join(unpacked, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, "node_modules", name), link, "junction");
  }

  /** The file of an entry point, such as "pgtopic/pg". */
  const resolve = (specifier: string) => join(unpacked, manifest.exports[specifier.replace("pgtopic", ".")].default);
  return { resolve, import: (specifier: string) => import(pathToFileURL(resolve(specifier)).href) };
}
