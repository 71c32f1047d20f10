import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { createRouter, type RouterOptions } from "pgtopic/hono";
import { CliError, systemCode } from "./errors.ts";

export interface HttpServer {
  url: string;
  /** Takes no new connection, and gives the requests under way a moment to end. */
  close(): Promise<void>;
}

const GRACE_MS = 1000;

export async function listen(options: RouterOptions, host: string, port: number): Promise<HttpServer> {
  const server = createServer(getRequestListener(createRouter(options).fetch));
  await once(server.listen(port, host), "listening").catch((error: Error) => {
    const reason = systemCode(error) === "EADDRINUSE" ? "the port is in use" : error.message;
    throw new CliError(
      "CANNOT_LISTEN",
      `Cannot listen on ${host}:${port}: ${reason}`,
      "Choose another --port or --host.",
    );
  });
  const bound = server.address() as AddressInfo;
  const address = ["0.0.0.0", "::"].includes(bound.address) ? "127.0.0.1" : bound.address;
  return {
    url: `http://${address.includes(":") ? `[${address}]` : address}:${bound.port}`,
    async close(): Promise<void> {
      // Streams and long polls would go on for ever. Cutting them frees what they hold, as any disconnect does.
      const timer = setTimeout(() => server.closeAllConnections(), GRACE_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}
