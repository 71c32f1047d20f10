/** What every view is given, and how it loads its data. */
import { type Context, createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { sleep, withTimeout } from "../../util/timers.ts";
import { type Api, ApiError } from "./api.ts";
import type { Question } from "./question.ts";
import type { Params, Route } from "./route.ts";

export type Scope = "read" | "produce" | "consume" | "admin";

export interface Access {
  scopes: Scope[];
  /** Left out for a caller who may use every topic. */
  topics?: string[];
  groups?: string[];
  tenants?: string[];
}

export interface Session {
  api: Api;
  access: Access;
  /** The start of every link, if the dashboard is inside another page. */
  under: string | undefined;
  /** Changes with each `refresh`. */
  revision: number;
  isVisible(): boolean;
  refresh(): void;
  route: Route;
  /** With `"replace"`, Back does not return to the present view. */
  navigate(route: Route, how?: "replace"): void;
  ask(question: Question): void;
  notify(outcome: string | Error): void;
}

export const SessionContext: Context<Session> = createContext<Session>(undefined as never);

export function useSession(): Session {
  return useContext(SessionContext);
}

export function useScope(scope: Scope): boolean {
  return useSession().access.scopes.includes(scope);
}

/** For an action that affects every group, which the router refuses to a caller with a list of them. */
export function useScopeForAllGroups(scope: Scope): boolean {
  const { scopes, groups } = useSession().access;
  return scopes.includes(scope) && !groups;
}

/** The link's parameters, and a function that changes some of them. */
export function useParams(): [Params, (changed: Params, how?: "replace") => void] {
  const { route, navigate } = useSession();
  const { params = {} } = route;
  return [params, (changed, how) => navigate({ ...route, params: { ...params, ...changed } }, how)];
}

export interface Query<Data> {
  data?: Data;
  error?: Error;
}

const POLL_MS = 2000;
/** A polled request that hangs has to become an error, or old figures would pass for current ones. */
const POLL_TIMEOUT_MS = 20_000;
/** The wait between polls is at least this many times the last one's duration, to spare a struggling database. */
const IDLE_FACTOR = 4;
const MAX_WAIT_MS = 15_000;

export interface QueryOptions<Data> {
  /** When to load again: after each action (the default), also every few seconds while in view, or never. An outage is always retried. */
  again?: "action" | "poll" | "never";
  /** Also loads again when this changes. */
  stamp?: unknown;
  /** Default: a GET of the key. */
  load?(api: Api, signal: AbortSignal): Promise<Data>;
}

/** The data of an earlier key is never returned. That of this key stays until the next arrives, also beside an error. */
export function useQuery<Data>(key: string, options: QueryOptions<Data> = {}): Query<Data> {
  const { again = "action", stamp, load = (api, signal) => api.get<Data>(key, signal) } = options;
  const { api, revision, isVisible } = useSession();
  const [state, setState] = useState<Query<Data> & { key?: string }>({});

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    async function run(): Promise<void> {
      while (!signal.aborted) {
        const started = performance.now();
        const result = await withTimeout(signal, again === "poll" ? POLL_TIMEOUT_MS : undefined, (it) => load(api, it))
          .then((data) => ({ data }), (error: Error) => ({ error }));
        if (signal.aborted) return;
        setState((old) => ({ key, data: old.key === key ? old.data : undefined, ...result }));
        if (again !== "poll" && !("error" in result && mayPass(result.error))) return;
        await sleep(Math.min(MAX_WAIT_MS, Math.max(POLL_MS, IDLE_FACTOR * (performance.now() - started))), signal);
        while (!signal.aborted && !isVisible()) await sleep(250, signal);
      }
    }
    run();
    return () => controller.abort();
  }, [api, key, stamp, again === "never" ? 0 : revision]);

  return state.key === key ? state : {};
}

function mayPass(error: Error): boolean {
  return error instanceof ApiError && (error.status === 0 || error.status >= 500);
}
