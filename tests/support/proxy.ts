import { Buffer } from "node:buffer";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A loopback proxy to a test's server, which can lose a reply after the server has acted on the request. */
export async function startProxy(url: string) {
  const target = new URL(url);
  const sockets = new Set<Socket>();
  let trap: { marker: Buffer; how: "cut" | "stall" } | undefined;

  const server = createServer((client) => {
    const upstream = connect(Number(target.port || 5432), target.hostname);
    let losing: "cut" | "stall" | undefined;
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.setNoDelay(true).on("error", () => {}).on("close", () => (client.destroy(), upstream.destroy()));
    }
    client.on("data", (chunk: Buffer) => {
      if (trap && chunk.includes(trap.marker)) [losing, trap] = [trap.how, undefined];
      upstream.write(chunk);
    });
    upstream.on("data", (chunk) => losing === "cut" ? client.destroy() : losing || client.write(chunk));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const proxied = new URL(url);
  proxied.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url: proxied.href,
    /** The reply to the next request that holds `marker` never arrives. */
    loseReply: (marker: string, how: "cut" | "stall") => void (trap = { marker: Buffer.from(marker), how }),
    sprung: () => trap === undefined,
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
