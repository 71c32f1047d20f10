// Usage: node tools/mutate.mjs [name ...]
// Shows that the checks can fail: takes one safeguard at a time out of a copy of the source, and runs them there.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { installIfNeeded, root } from "./bootstrap.mjs";
import { edited, MUTATIONS } from "./mutations.mjs";

function mutatedCopy(edits) {
  const copy = mkdtempSync(join(tmpdir(), "pgtopic-mutant-"));
  const files = execFileSync("git", ["ls-files", "-z", "-co", "--exclude-standard"], { cwd: root, encoding: "utf8" });
  for (const file of files.split("\0")) {
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(copy, file));
  }
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"), "junction");
  for (const edit of edits) writeFileSync(join(copy, edit[0]), edited(copy, edit));
  return copy;
}

/** With `stopsAtSign`, it is interrupted at its first failure, because each further test may wait for its time limit. */
async function runCheck(directory, { args, sign, stopsAtSign }) {
  const child = spawn(process.execPath, args, { cwd: directory, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const interrupt = () => child.exitCode === null && child.signalCode === null && process.kill(-child.pid, "SIGINT");
  let output = "";
  let isStopping = false;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output += text;
      isStopping ||= stopsAtSign && sign.test(output) && interrupt();
    });
  }
  process.on("exit", interrupt);
  const [status] = await once(child, "close");
  process.off("exit", interrupt);
  return { output, caught: status !== 0 && sign.exec(output)?.[0].trim() };
}

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MUTATIONS);
if (!names.every((name) => Object.hasOwn(MUTATIONS, name))) {
  console.error(`The mutations are ${Object.keys(MUTATIONS).join(", ")}.`);
  process.exit(1);
}

installIfNeeded();
for (const name of names) {
  const copy = mutatedCopy(MUTATIONS[name].edits);
  console.log(`Without ${name}`);
  for (const check of MUTATIONS[name].checks) {
    const { output, caught } = await runCheck(copy, check);
    console.log(`  ${caught ? "caught" : "MISSED"} by ${check.args.join(" ")}\n    ${caught || output.slice(-2000)}`);
    if (!caught) process.exitCode = 1;
    const ledger = /^.*FAILED\. The logs are in (.+)$/m.exec(output)?.[1];
    if (caught && ledger) rmSync(ledger, { recursive: true });
  }
  rmSync(copy, { recursive: true });
}
