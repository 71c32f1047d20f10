/**
 * OpenTelemetry spans for producing and handling, with the trace carried in each message's headers.
 *
 * @module
 */
export { instrument } from "./instrument.ts";
export type { InstrumentOptions } from "./instrument.ts";
