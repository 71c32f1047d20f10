/** Authorization: what a caller's grant lets it do. */
import type { TopicInfo } from "../model/entry.ts";
import { quote } from "../util/text.ts";
import type { Access } from "./auth.ts";
import { RouterError } from "./errors.ts";
import type { Route } from "./route.ts";

/** Everything that the route and its path decide. It runs before the body is read. */
export function authorize(access: Access, route: Route, { topic, group }: { topic?: string; group?: string }): void {
  if (route.scope === "any") return;
  if (!access.scopes.includes(route.scope)) {
    throw forbidden(`This route needs the scope ${quote(route.scope)}`, "GET /access lists your scopes.");
  }
  if (access.tenants && !route.keepsToTenants) {
    throw forbidden(
      "A caller with a list of tenants can only produce, read, stream and wait for their messages",
      "Use credentials without a list of tenants.",
    );
  }
  if (route.affectsEveryGroup || (route.scope === "admin" && group === undefined)) {
    requireEveryGroup(access, "use this route");
  }
  if (topic !== undefined) requireTopic(access, topic);
  if (!mayUseGroup(access, group)) {
    throw forbidden(`You have no access to group ${quote(group!)}`, "GET /access lists your groups.");
  }
}

export function mayUse(access: Access, topic: string | null | undefined): boolean {
  return access.topics === undefined || (typeof topic === "string" && access.topics.includes(topic));
}

/** True for what belongs to no group. */
export function mayUseGroup(access: Access, group: string | null | undefined): boolean {
  return access.groups === undefined || typeof group !== "string" || access.groups.includes(group);
}

/** For what changes the topic, or takes a message away from all its groups. */
export function requireEveryGroup({ groups }: Access, action: string): void {
  if (!groups) return;
  throw forbidden(
    `A caller with a list of groups cannot ${action}, because it affects other groups`,
    "Use credentials without a list of groups.",
  );
}

export function requireTopic(access: Access, topic: string): void {
  if (mayUse(access, topic)) return;
  throw forbidden(`You have no access to topic ${quote(topic)}`, "GET /access lists your topics.");
}

export function requireTenant({ tenants }: Access, tenant: unknown): void {
  if (!tenants || tenants.includes(tenant as string)) return;
  const what = typeof tenant === "string" ? `tenant ${quote(tenant)}` : "messages that have no tenant";
  throw forbidden(`You have no access to ${what}`, "GET /access lists your tenants.");
}

/** All tenants and groups share a topic's keys, so nothing that acts on a key's other messages can be kept to some. */
export function requireMessage(
  access: Access,
  { tenant, replace }: { tenant?: unknown; replace?: unknown },
): void {
  requireTenant(access, tenant);
  if (!replace) return;
  requireEveryGroup(access, "use replace");
  if (!access.tenants) return;
  throw forbidden("A caller with a list of tenants cannot use replace", "It could cancel another tenant's messages.");
}

export function requireTenantTopic({ tenants }: Access, { name, compacted, indexKeys }: TopicInfo): void {
  if (!tenants || !(compacted || indexKeys)) return;
  throw forbidden(
    `Topic ${quote(name)} ${
      compacted ? "is compacted" : "has indexKeys"
    }, so a caller with a list of tenants cannot produce to it`,
    `A message could ${compacted ? "overwrite another tenant's value" : "join another tenant's history"}.`,
  );
}

function forbidden(message: string, hint: string): RouterError {
  return new RouterError("FORBIDDEN", message, hint);
}
