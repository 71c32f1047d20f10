/**
 * What the URL's fragment opens: `#04`, `#new`, or either with `&source=…` from Copy link. `/dashboard` may follow, and
 * then the dashboard's own path.
 */
import { scenarioNumber } from "../../numbers.ts";
import { catalog, type Listed } from "./catalog.ts";
import { Drafts } from "./drafts.ts";
import { LinkError, pack, unpack } from "./share.ts";

export interface Opened {
  scenario: Listed;
  /** The source before the reader's edits. */
  original: string;
  /** Under which those edits are kept. A shared source has its own, and so never replaces the reader's work. */
  key: string;
  shared: boolean;
  /** The fragment that opens this again, with the edits. */
  hash: string;
  /** The fragment up to the dashboard's own path, as it was spelt, if the dashboard is open. */
  dashboardAt?: string;
}

export type Route = Opened | { title: string; problem: string };

const DASHBOARD = "/dashboard";

export async function resolveRoute(hash: string): Promise<Route> {
  // The dashboard's own addresses, such as `#/topics`, name no scenario and so open the first.
  const end = hash.startsWith("#/") && !hash.startsWith(`#${DASHBOARD}`) ? 1 : hash.indexOf(DASHBOARD);
  if (end < 0) return await resolveScenario(hash);
  const route = await resolveScenario(hash.slice(0, end));
  return { ...route, dashboardAt: hash.slice(0, hash.startsWith(DASHBOARD, end) ? end + DASHBOARD.length : end) };
}

export function dashboardHash({ hash }: Opened): string {
  return hash + DASHBOARD;
}

async function resolveScenario(hash: string): Promise<Route> {
  const [name = "", ...rest] = hash.slice(1).split("&");
  const id = scenarioNumber(name) ?? name;
  const scenario = name === "" ? catalog[0] : catalog.find((each) => each.id === id);
  const own = scenario &&
    { scenario, original: scenario.source, key: scenario.file, shared: false, hash: `#${scenario.id}` };
  if (rest.length === 0) {
    const problem = `There is no such scenario as “${name.slice(0, 60)}”. Choose one from the list.`;
    return own ?? { title: "No such scenario", problem };
  }

  // Mail and chat programs wrap long links, and take in the punctuation after them.
  const packed = rest[0]!.replace(/^source(=|%3D)/i, "").replace(/%(20|0A|0D)/gi, "").replace(/[.,;:!?)\]]+$/, "");
  try {
    const original = (await unpack(packed)).replace(/\r\n?/g, "\n");
    if (own && original === new Drafts(own.key, own.original).source) return own;
    // The end of a gzip file is its checksum and length. The link may be from a build with more scenarios.
    return { scenario: scenario ?? catalog.at(-1)!, original, key: `shared:${packed.slice(-12)}`, shared: true, hash };
  } catch (error) {
    if (error instanceof LinkError) return { title: "This link cannot be opened", problem: error.message };
    throw error;
  }
}

export async function linkTo({ id }: Listed, source: string): Promise<string> {
  return new URL(`#${id}&source=${await pack(source)}`, location.href).href;
}
