/**
 * Pushes a group's messages to an HTTP endpoint, as signed webhooks.
 *
 * @module
 */
export { webhook } from "./webhook.ts";
export type { Webhook, WebhookBody, WebhookOptions } from "./webhook.ts";
