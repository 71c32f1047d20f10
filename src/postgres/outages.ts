/** What servers, poolers and drivers send when they cannot serve a connection, and which of it passes by itself. */

/** The fields of a driver's error that tell the causes apart. */
export interface Fault {
  code: string | undefined;
  message: string;
  /** Postgres names the routine that raised an error. A pooler does not. */
  routine?: unknown;
}

// Connection errors, a server that is stopping, starting, full or not yet promoted; then sockets; then postgres.js.
const OUTAGE_CODE =
  /^(08...|57P0[1235]|53300|25006|25P0[34]|E(CONN\w+|PIPE|TIMEDOUT|HOST\w+|NET\w+|ADDRNOTAVAIL|NOTFOUND|AI_AGAIN|NOENT)|CONNECTION_CLOSED|(CONNECT|QUERY|QUEUE)_TIMEOUT)$/;

/** PgBouncer, Hyperdrive, and Supavisor or Neon's proxy each give one code to all their own errors. */
const POOLER_CODE = /^(08P01|58000|XX000)$/;

/** These give a connection error no code. */
const OUTAGE_TEXT = [
  // node-postgres and workerd
  /connection (terminated|error|lost|closed|reset|refused|attempt failed)|proxy request failed|when trying to connect/i,
  // libpq, under pg-native
  /^(could not (connect to|translate host|(send|receive) data)|(no )?connection to (the )?server|SSL (SYSCALL|connection has))/,
  /server closed the connection|terminating connection/,
  // Neon's driver
  /^Error connecting to database|All attempts to open a WebSocket|^Server error \(HTTP status (429|5..)/,
];

/** Refusals that waiting cannot mend. A pooler's other errors count as outages, since a retry is safe and bounded. */
const MISCONFIGURED_TEXT = [
  /authentication failed|wrong password|no password supplied|login rejected/i,
  /no such (database|user)|(database|role) ".*" does not exist|(tenant|user)\b.* not found|no tenant identifier|is banned/i,
  /endpoint (ID is not specified|could not be found|(has been|is) disabled)|exceeded the .* quota/i,
  /(SSL|TLS)( connection is)? required|connection is insecure|pg_hba\.conf|allow_?list|not allowed/i,
  /unsupported (startup parameter|options)/i,
];

/** "outage" may pass by itself, "misconfigured" will not, and `undefined` is no connection fault. */
export function connectionFault({ code, message, routine }: Fault): "outage" | "misconfigured" | undefined {
  const matches = (patterns: RegExp[]): boolean => patterns.some((pattern) => pattern.test(message));
  if (code === undefined ? matches(OUTAGE_TEXT) : POOLER_CODE.test(code) && !routine) {
    return matches(MISCONFIGURED_TEXT) ? "misconfigured" : "outage";
  }
  if (/^(28...|3D000)$/.test(code ?? "")) return "misconfigured";
  return OUTAGE_CODE.test(code ?? "") ? "outage" : undefined;
}
