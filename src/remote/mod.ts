/**
 * The library's producer and consumer for a program that has no database connection, over a router's HTTP API.
 *
 * @module
 */
export { createRemoteClient } from "./client.ts";
export type { RemoteClient, RemoteOptions, RemoteProducer } from "./client.ts";

// So that a page needs no other entry point.
export { PgTopicError } from "../model/errors.ts";
export { PermanentError, RetryLater } from "../model/handler-errors.ts";
export { AnyMessage, defineMessage } from "../model/message-type.ts";
