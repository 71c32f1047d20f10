/** Opens a stream for a command. No error here quotes a URL's credentials. */
import { readFileSync } from "node:fs";
import { connect, type ConnectionOptions, credsAuthenticator } from "@nats-io/transport-node";
import { openStream, type Stream, type StreamOptions } from "pgtopic/nats";
import { CliError, systemCode, usageError } from "./errors.ts";
import { unlessAborted } from "./stop.ts";

export interface NatsOptions {
  natsUrl: string;
  natsCreds?: string;
}

export async function withStream(
  nats: NatsOptions,
  name: string,
  streamOptions: StreamOptions,
  stop: AbortSignal,
  work: (stream: Stream) => Promise<void>,
): Promise<void> {
  const options = connectionOptions(nats);
  const connecting = connect({ ...options, name: "pgtopic", maxReconnectAttempts: -1 }).catch((error: Error) => {
    throw new CliError(
      "STREAM_UNAVAILABLE",
      `Cannot connect to NATS at ${options.servers.join(", ")}: ${error.message}`,
      "Check that a server runs there, and the credentials. For a private CA, set NODE_EXTRA_CA_CERTS.",
    );
  });
  const connection = await unlessAborted(connecting, stop);
  try {
    await work(await unlessAborted(openStream(connection, name, streamOptions), stop));
  } finally {
    await connection.close();
  }
}

/** The client ignores a URL's scheme and credentials. */
function connectionOptions({ natsUrl, natsCreds }: NatsOptions): ConnectionOptions & { servers: string[] } {
  const urls = natsUrl.split(",").map(parseUrl);
  const { user, pass } = urls.find((url) => url.user) ?? {};
  return {
    servers: urls.map(({ host }) => host),
    ...user && (pass ? { user, pass } : { token: user }),
    ...urls.some(({ tls }) => tls) && { tls: {} },
    ...natsCreds && { authenticator: credsAuthenticator(readCreds(natsCreds)) },
  };
}

function parseUrl(text: string): { host: string; user: string; pass: string; tls: boolean } {
  try {
    // A password with a comma or a slash would leave a part of itself to be taken for a host.
    if (/^(nats|tls):\/\/[^/?#\s]+\/?$/.test(text.trim())) {
      const { protocol, host, username, password } = new URL(text);
      return { host, user: decodeURIComponent(username), pass: decodeURIComponent(password), tls: protocol === "tls:" };
    }
  } catch {
    // Its message quotes the URL.
  }
  throw usageError(
    "The NATS URL is not valid",
    "Give nats://host:4222 or tls://host:4222, with commas between servers. Credentials go before the host, as " +
      "user:password@ or token@, with special characters percent-encoded.",
  );
}

function readCreds(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    throw usageError(
      `The NATS credentials file cannot be read: ${systemCode(error)}`,
      "Give the path of a .creds file.",
    );
  }
}
