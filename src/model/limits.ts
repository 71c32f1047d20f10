import { MAX_JSON_DEPTH } from "../util/json.ts";

const KIB = 1024;
const MIB = 1024 * KIB;

/** Those that a remote client needs too. Its modules import these alone, since a bundler cannot drop a field. */
export const CLIENT_LIMITS = {
  keyBytes: KIB,
  nameChars: 255,
  errorChars: 4000,
  stackChars: 8000,
  /** One `produceBatch`, one claim, one page of a listing. */
  batchMessages: 10_000,
  /** Calls are coalesced until either limit is exceeded. */
  coalescedMessages: 1000,
  coalescedBytes: 4 * MIB,
  typesPerGroup: 256,
  /** Each partition that a statement writes takes slots in the server's lock table. */
  batchPartitions: 500,
  claimBytes: 8 * MIB,
  /** All the claims of one `consume` or `drain`. Parsed, typical payloads then fit a 256 MB heap. */
  consumerBytes: 32 * MIB,
} as const;

/** Every limit in one place. docs/limits.md states them for users. */
export const LIMITS = /* @__PURE__ */ (() => ({
  ...CLIENT_LIMITS,
  /** The default of the client's `maxPayloadBytes`, and the most it can be raised to. */
  payloadBytes: MIB,
  payloadBytesCeiling: 64 * MIB,
  payloadDepth: MAX_JSON_DEPTH,
  headerBytes: 16 * KIB,
  batchBytes: 128 * MIB,
  pageBytes: 64 * MIB,
  /** The messages of one `load`. Each counts as its payload and headers, and `historyMessageBytes` more. */
  historyBytes: 64 * MIB,
  historyMessageBytes: 256,
  /** A tail holds its page for as long as its reader takes. */
  tailPageBytes: MIB,
  bindings: 64,
  bindingChars: 255,
} as const))();
