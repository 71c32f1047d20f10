// Checks that the links in an installed package's docs lead to its own files and headings.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const proseOf = (path) => readFileSync(path, "utf8").replace(/^```[^]*?^```/gm, "");

const anchorsOf = (path) =>
  [...proseOf(path).matchAll(/^#+ (.*)/gm)]
    .map(([, heading]) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));

export function checkLinks(directory) {
  const pages = readdirSync(directory, { recursive: true }).filter((name) => name.endsWith(".md"));
  const broken = pages.flatMap((page) =>
    [...proseOf(join(directory, page)).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const target = join(directory, file ? join(dirname(page), file) : page);
        const isShipped = existsSync(target) && !relative(directory, target).startsWith("..");
        return !isShipped || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link.slice(2, -1)}`)
  );
  assert.deepEqual(broken, [], `These links lead nowhere in the package:\n${broken.join("\n")}`);
}
