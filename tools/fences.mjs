// Reads the code blocks of the README and the docs.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./bootstrap.mjs";

/**
 * `words` are what follows the opening fence, and `line` is that fence's.
 * @param {string} page
 * @returns {{ words: string[], code: string, line: number }[]}
 */
export function fencedBlocks(page) {
  const text = readFileSync(join(root, page), "utf8");
  return [...text.matchAll(/^( *)(`{3,})(.*)\n([^]*?)^\1\2 *$/gm)].map(({ 1: indent, 3: info, 4: code, index }) => ({
    words: info.trim().split(/\s+/),
    code: code.replace(new RegExp(`^${indent}`, "gm"), ""),
    line: text.slice(0, index).split("\n").length,
  }));
}
