/** The server's side of Neon's SQL-over-HTTP protocol, on loopback, in front of real Postgres. */
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { neonConfig } from "@neondatabase/serverless";
import pg from "pg";

/** Runs in place of a reply. `run` sends the statement, and gives the status and the body. */
export type Fault = (run: () => Promise<[number, string]>, response: ServerResponse, query: string) => unknown;

/** Points the driver at it. It does not keep the process alive. */
export async function startEndpoint(databaseUrl: string, before?: (params: unknown[]) => unknown) {
  const pool = new pg.Pool({ connectionString: databaseUrl, allowExitOnIdle: true, idleTimeoutMillis: 2000 });
  const types = { getTypeParser: () => (text: string) => text };
  const statements: string[] = [];
  const faults: Fault[] = [];

  async function run(text: string, values: unknown[]): Promise<[number, string]> {
    const connection = await pool.connect();
    try {
      // The extended protocol refuses several statements in one, as Neon does.
      const query = { text, values, types, rowMode: "array", queryMode: "extended" };
      const { command, rowCount, fields, rows } = await connection.query(query);
      return [200, JSON.stringify({ command, rowCount, fields, rows, rowAsArray: true })];
    } catch (error) {
      return [400, JSON.stringify({ ...error as Error, message: (error as Error).message })];
    } finally {
      const isIdle = connection.getTransactionStatus() === "I";
      if (isIdle) await connection.query("RESET ALL; SELECT pg_advisory_unlock_all()");
      connection.release(!isIdle);
    }
  }

  const server = createServer(async (request, response) => {
    const { headers, socket } = request;
    socket.unref();
    const { query, params } = await json(request) as { query: string; params: unknown[] };
    const speaksProtocol = headers["neon-connection-string"] && headers["neon-raw-text-output"] === "true" &&
      headers["neon-array-mode"] === "true";
    if (!speaksProtocol) return response.writeHead(400).end('{"message":"invalid header"}');
    await before?.(params);
    statements.push(query);
    const fault = faults.shift();
    if (fault) return await fault(() => run(query, params), response, query);
    const [status, body] = await run(query, params);
    response.writeHead(status, { "Content-Type": "application/json" }).end(body);
  }).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  neonConfig.fetchEndpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}/sql`;

  return {
    /** For `neon(url)`, which wants a password. */
    url: "postgres://user:password@127.0.0.1/database",
    statements,
    /** Each of the next requests meets one. */
    faults,
    close: () => (server.close().closeAllConnections(), pool.end()),
  };
}
