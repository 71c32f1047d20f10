import { after } from "../src/util/timers.ts";

/** What node-postgres's own `cancel` uses. That method cannot be called once the statement's client has ended. */
interface Canceller {
  host: string;
  port: number;
  connection: {
    stream: { destroy(): void };
    connect(portOrPath: number | string, host?: string): void;
    cancel(processID: unknown, secretKey: unknown): void;
    on(event: "connect" | "error" | "end", listener: () => void): unknown;
  };
}

const GIVE_UP_MS = 5000;

/**
 * Sends a cancel request for the statement that `busy` is running, through a client that has not connected. A backend
 * that waits for a lock does not notice that its socket has closed, and such backends would pile up.
 */
export function cancelStatement(unconnected: object, busy: object): void {
  const { host, port, connection } = unconnected as Canceller;
  const { processID, secretKey } = busy as { processID?: number; secretKey?: unknown };
  if (typeof connection?.cancel !== "function" || processID === undefined) return;
  connection.on("end", after(GIVE_UP_MS, () => connection.stream.destroy()));
  connection.on("error", () => {});
  connection.on("connect", () => connection.cancel(processID, secretKey));
  if (host.startsWith("/")) connection.connect(`${host}/.s.PGSQL.${port}`);
  else connection.connect(port, host);
}
