/**
 * pgtopic over HTTP: a Hono app to serve, or to mount under any prefix.
 *
 * @module
 */
export { createRouter } from "./dashboard-router.ts";
export { createApiRouter, createLeanRouter } from "./router.ts";

export type { Api, MessageBody, PullBody, PullTypesBody, SettleBody, Wire } from "./api.ts";
export type { Access, Auth, Scope, Token } from "./auth.ts";
export type { ErrorBody } from "./errors.ts";
export type { WireLimits, WirePosition } from "./fields.ts";
export type { Router, RouterOptions } from "./router.ts";
export type { RequestClient } from "./serve.ts";
