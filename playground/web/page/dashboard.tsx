/** The same UI that the router serves. Its requests go to a router in the worker. */
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Dashboard as Mounted, mountDashboard } from "../../../src/dashboard/ui/mount.tsx";
import type { Session } from "./session.ts";

export function Dashboard({ session, hash }: { session: Session; hash: string }): VNode {
  const host = useRef<HTMLDivElement>(null);
  const mounted = useRef<Mounted>(null);
  useEffect(() => mounted.current?.refresh(), [session.phase.name]);
  useEffect(() => (mounted.current = mountDashboard(host.current!, { fetch: session.fetch, under: hash })).unmount, []);
  return <div ref={host} />;
}
