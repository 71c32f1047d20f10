import process from "node:process";
import { type Command, Option } from "commander";
import { webhook } from "pgtopic/webhook";
import { usageError } from "../errors.ts";
import { subcommand } from "../help.ts";
import { type Session, withSession } from "../session.ts";
import { duration, wholeNumber } from "../values.ts";
import { type GroupOptions, joinGroup, withGroupOptions } from "./join-group.ts";

interface Options extends GroupOptions {
  timeout: number;
  attempts?: number;
  backoff: number;
  concurrency: number;
  drain?: boolean;
}

/** Added to `--timeout` for the handler's own, so that the error names the endpoint. */
const GRACE_MS = 5000;

const HELP = `
The secret is PGTOPIC_WEBHOOK_SECRET. While you replace one, list both, with a space between.
A new group receives every name and version, unless you list some. While the endpoint is down, a breaker spares the
messages' attempts. A 429 or Retry-After pauses all sending, and a 410 stops it. To limit the rate, use
pgtopic group limit.`;

export function addWebhook(program: Command): void {
  const time = (flags: string, about: string, text: string): Option =>
    new Option(flags, about).argParser(duration).default(duration(text), text);
  withGroupOptions(subcommand(
    program,
    "webhook <topic> <url>",
    "POST a group's messages to a URL, as signed webhooks",
    "pgtopic webhook orders https://partner.example/hooks --group partner",
    "pgtopic webhook orders https://partner.example/hooks --group paid --name OrderPaid --drain",
  ))
    .addOption(time("--timeout <duration>", "how long the endpoint has to answer", "15s"))
    .option(
      "--attempts <count>",
      "how many failures make a message dead (default: 40, which last over three days)",
      wholeNumber(1),
    )
    .addOption(time("--backoff <duration>", "the wait after the first failure, which doubles up to 4 hours", "5s"))
    .option("--concurrency <count>", "requests at once", wholeNumber(1), 16)
    .option("--drain", "stop when nothing more is due")
    .addHelpText("after", HELP)
    .action(withSession(push));
}

async function push(session: Session, topic: string, url: string, options: Options): Promise<void> {
  const { timeout, attempts, backoff, concurrency } = options;
  // An argument would show in the list of processes.
  const secret = process.env.PGTOPIC_WEBHOOK_SECRET?.match(/\S+/g);
  if (!secret) {
    throw usageError("PGTOPIC_WEBHOOK_SECRET is not set", "Make one with: echo whsec_$(openssl rand -base64 32)");
  }
  const handler = webhook({ url, secret, timeout });
  const consumer = await joinGroup(session, topic, { ...options, anyIfNew: true }, {
    concurrency,
    retry: { attempts, backoff },
    timeout: timeout + GRACE_MS,
  });
  const { stop: signal } = session;
  if (!options.drain) return await consumer.consume(handler, { signal });
  const { handled, failed, nextDueAt } = await consumer.drain(handler, { signal });
  await session.print({ handled, failed, nextDueAt }, `${handled} delivered, ${failed} failed`);
  signal.throwIfAborted();
}
