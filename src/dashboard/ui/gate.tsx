/** Finds out what the caller may do, and asks for a token if the router wants one. */
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { after } from "../../util/timers.ts";
import { ApiError, createApi, type Fetch } from "./api.ts";
import { valuesOf } from "./parts/actions.tsx";
import { Brand, Failure, Field } from "./parts/basics.tsx";
import type { Access } from "./session.ts";
import { Shell, type Surroundings } from "./shell.tsx";

/** Where a token waits out a reload. */
export interface TokenStore {
  get(): string | undefined;
  set(token: string | undefined): void;
}

type State =
  | { is: "checking" }
  | { is: "refused" | "failed"; error?: Error }
  | { is: "admitted"; access: Access };

const RETRY_MS = 3000;

export function Gate(
  { fetch, tokens, surroundings }: { fetch: Fetch; tokens?: TokenStore; surroundings: Surroundings },
): VNode {
  // An object, so that giving the same token again is a new attempt.
  const [attempt, setAttempt] = useState({ token: tokens?.get() });
  const [state, setState] = useState<State>({ is: "checking" });
  const { token } = attempt;

  /** Leaving the shell drops all that it had loaded. */
  function refuse(reason?: string): void {
    tokens?.set(undefined);
    setState({ is: "refused", error: reason === undefined ? undefined : new Error(reason) });
  }

  const api = useMemo(() => createApi(fetch, token, () => refuse(token && "The server refused the token.")), [attempt]);

  // The first attempt may have no token: the router may need none, or go by a cookie.
  useEffect(() => {
    const controller = new AbortController();
    api.get<Access>("/access", controller.signal).then((access) => {
      if (controller.signal.aborted) return;
      if (!access.scopes.includes("read")) return refuse("The dashboard needs the read scope.");
      if (access.tenants) return refuse("The dashboard needs credentials without a list of tenants.");
      tokens?.set(token);
      setState({ is: "admitted", access });
    }, (error) => {
      if (controller.signal.aborted || (error instanceof ApiError && error.status === 401)) return;
      setState({ is: "failed", error });
    });
    return () => controller.abort();
  }, [api]);

  useEffect(() => state.is === "failed" ? after(RETRY_MS, () => setAttempt({ token })) : undefined, [state]);

  function signIn(event: SubmitEvent): void {
    const given = valuesOf(event)("token").trim();
    // fetch would throw, which looks like a server that is down.
    if (!/^[!-~]+$/.test(given)) return refuse("A token is ASCII text without spaces.");
    setAttempt({ token: given });
  }

  if (state.is === "checking") return <p class="loading" role="status">Loading…</p>;
  if (state.is === "admitted") {
    const onSignOut = token ? () => refuse() : undefined;
    return <Shell api={api} access={state.access} surroundings={surroundings} onSignOut={onSignOut} />;
  }
  return (
    <main class="sign-in">
      <h1>
        <Brand />
      </h1>
      {state.is === "refused" && (
        <form class="card stack" onSubmit={signIn}>
          <Field label="Token">
            <input name="token" type="password" autocomplete="current-password" required ref={focus} />
          </Field>
          <button type="submit" class="primary">Sign in</button>
          <small>One of the router's bearer tokens, with the read scope. It is kept until this tab closes.</small>
        </form>
      )}
      {state.error && (
        <Failure error={state.error}>{state.is === "failed" && <p>The dashboard keeps trying.</p>}</Failure>
      )}
    </main>
  );
}

/** The autofocus attribute works only once in a page's life, and this form can come back. */
function focus(input: HTMLInputElement | null): void {
  input?.focus();
}
