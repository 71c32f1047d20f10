import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "chrome.exe"];
const ON_MACOS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

/**
 * The browser's executable: `CHROMIUM_BIN` if set, else the first on PATH.
 * @returns {string | undefined}
 */
export function findChromium() {
  const directories = (process.env.PATH ?? "").split(delimiter);
  const onPath = NAMES.flatMap((name) => directories.map((directory) => join(directory, name)));
  return (process.env.CHROMIUM_BIN ? [process.env.CHROMIUM_BIN] : [...onPath, ...ON_MACOS]).find(existsSync);
}
