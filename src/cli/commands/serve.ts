import { randomBytes } from "node:crypto";
import process from "node:process";
import { type Command, Option } from "commander";
import { usageError } from "../errors.ts";
import { subcommand } from "../help.ts";
import { type Session, withSession } from "../session.ts";
import { note } from "../terminal.ts";
import { wholeNumber } from "../values.ts";

interface Options {
  host: string;
  port: number;
  migrate: boolean;
  maxPayloadBytes?: number;
}

const MIN_BODY_BYTES = 4 * 1024 * 1024;

export function addServe(program: Command): void {
  subcommand(
    program,
    "serve",
    "Serve the HTTP API and the dashboard, and run upkeep",
    "pgtopic serve",
    "PGTOPIC_TOKEN=$(cat token.txt) pgtopic serve --host 0.0.0.0 --port 8080",
  )
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .addOption(
      new Option("--port <port>", "0 takes a free one").argParser(wholeNumber(0, 65_535)).env("PORT").default(7654),
    )
    .option("--no-migrate", "do not create or upgrade a server's schema first")
    .option("--max-payload-bytes <bytes>", "the largest payload (default: 1048576)", wholeNumber(1))
    .addHelpText("after", "\nThe bearer token is PGTOPIC_TOKEN, or else a new one that is printed.")
    .action(withSession(serve));
}

async function serve(session: Session, { host, port, migrate, maxPayloadBytes = 0 }: Options): Promise<void> {
  const { client, logger, stop } = session;
  // Node takes an empty host for every address.
  if (host.trim() === "") throw usageError("--host is empty", "Give an address, or leave the option out for loopback.");
  const givenToken = process.env.PGTOPIC_TOKEN?.trim() || undefined;
  const token = givenToken ?? randomBytes(24).toString("base64url");
  if (migrate) await client.migrate();
  else await client.topics.list();

  const { listen } = await import("../http-server.ts");
  const server = await listen(
    {
      client,
      logger,
      auth: { tokens: [{ token, scopes: ["read", "produce", "consume", "admin"] }] },
      maxBodyBytes: Math.max(MIN_BODY_BYTES, 2 * maxPayloadBytes),
    },
    host,
    port,
  );
  try {
    // A token from the environment is a lasting secret, and this output often ends up in a log.
    const shown = givenToken ? undefined : token;
    await session.print({ url: server.url, token: shown }, ...greeting(session.label, server.url, shown));
    if (!session.json && !/^(127\.|::1$|localhost$)/.test(host)) {
      note(`warning: other hosts can reach ${host}, over plain HTTP. Put a TLS proxy in front.`);
    }
    await client.upkeep.run({ signal: stop });
  } finally {
    await server.close();
  }
}

function greeting(label: string, url: string, token: string | undefined): string[] {
  const curl = `  curl -H "Authorization: Bearer ${token ?? "$PGTOPIC_TOKEN"}"`;
  return [
    `Serving ${label}`,
    "",
    `API:        ${url}`,
    `Dashboard:  ${url}/dashboard${token ? `#token=${token}` : ""}`,
    `Token:      ${token ?? "as in PGTOPIC_TOKEN"}`,
    "",
    "Register a topic, produce a message and pull it:",
    `${curl} -X PUT ${url}/topics/orders -d '{}'`,
    `${curl} ${url}/topics/orders/messages -d '{"version":1,"payload":{"id":"a1"}}'`,
    `${curl} ${url}/topics/orders/groups/billing/pull -d '{"versions":[1]}'`,
  ];
}
