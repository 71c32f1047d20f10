import type { NatsConnection } from "@nats-io/nats-core";
import * as v from "valibot";
import type { Client } from "../client.ts";
import { internalsOf } from "../client-internals.ts";
import { check, nameText } from "../model/check.ts";
import { invalidArgument, PgTopicError } from "../model/errors.ts";
import { ownTransaction } from "../postgres/retry.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import { abortSignal, duration, integer, list, options } from "../util/checks.ts";
import { quote } from "../util/text.ts";
import { withTimeout } from "../util/timers.ts";
import { openHandle, stateOf, type StreamOptions, unavailable } from "./config.ts";
import { move, type MoveOptions } from "./move.ts";
import { assertNoLoop, skipThrough } from "./positions.ts";
import { receive } from "./receive.ts";
import { send } from "./send.ts";

export interface SendOptions {
  /** Stops it gracefully, as closing the client does. */
  signal?: AbortSignal | undefined;
}

export interface ReceiveOptions extends SendOptions {
  /** They count from 0. Default: all. */
  partitions?: readonly number[] | undefined;
}

export interface SkipOptions {
  /** The sequence number of the last message to do without, as in the error's `details.through`. */
  through: number;
  /** Default: all that the topic receives. */
  partitions?: readonly number[] | undefined;
}

export interface Stream {
  readonly name: string;
  readonly partitions: number;
  /** Publishes the topic's messages, as its group `nats:NAME`, until it is stopped. */
  send(client: Client, topic: string, options?: SendOptions): Promise<void>;
  /** Stores each message of the partitions in the topic, once, until it is stopped. */
  receive(client: Client, topic: string, options?: ReceiveOptions): Promise<void>;
  /** Hands partitions to another database, once every group of the old one has handled what it received. */
  move(from: Client, to: Client, topic: string, options: MoveOptions): Promise<void>;
  /** Gives up on messages that stop `receive`. Resolves to the partitions whose position has moved forward. */
  skip(client: Client, topic: string, options: SkipOptions): Promise<number[]>;
}

/** Creates the JetStream stream, or checks the one that exists. pgtopic never closes the connection. */
export async function openStream(
  connection: NatsConnection,
  name: string,
  streamOptions: StreamOptions = {},
): Promise<Stream> {
  const stream = await openHandle(connection, name, streamOptions);
  const signal = v.optional(abortSignal());
  const some = v.pipe(
    list(integer(0, stream.partitions - 1), "must be an array of partition numbers"),
    v.minLength(1, "must name at least one partition"),
    v.transform((numbers) => [...new Set(numbers)].sort((a, b) => a - b)),
  );
  const someOrAll = v.optional(some, Array.from({ length: stream.partitions }, (_, partition) => partition));

  return {
    name,
    partitions: stream.partitions,

    async send(client, topic, given = {}): Promise<void> {
      const checked = check(options({ signal }), given, "send options");
      await internalsOf(client).lifetime.run(checked.signal, (stop) => send(stream, client, topic, stop));
    },

    async receive(client, topic, given = {}): Promise<void> {
      const { context, lifetime } = internalsOf(client);
      const checked = check(options({ signal, partitions: someOrAll }), given, "receive options");
      await lifetime.run(checked.signal, (stop) => receive(context, stream, topic, checked.partitions, stop));
    },

    async move(from, to, topic, given): Promise<void> {
      const [{ context, lifetime }, target] = [internalsOf(from), internalsOf(to)];
      const { partitions, toTopic = topic, ...wait } = check(
        options({ partitions: some, toTopic: v.optional(nameText()), timeout: v.optional(duration(), "1m"), signal }),
        given,
        "move options",
      );
      const newTopic = await withTopic(target.context, toTopic, (resolved) => Promise.resolve(resolved));
      await assertNoLoop(target.context, newTopic, stream, "receive");
      const onto = { context: target.context, stream, topic: newTopic, partitions };
      await lifetime.run(
        wait.signal,
        (stop) =>
          withTimeout(
            stop,
            wait.timeout,
            (giveUp) =>
              withTopic(context, topic, (oldTopic) =>
                move({ context, stream, topic: oldTopic, partitions }, onto, giveUp)),
          ),
      );
    },

    async skip(client, name, given): Promise<number[]> {
      const { context } = internalsOf(client);
      const { through, partitions } = check(
        options({ through: integer(0), partitions: someOrAll }),
        given,
        "skip options",
      );
      const { last_seq: last } = await stateOf(stream).catch((error: unknown) => {
        throw error instanceof PgTopicError ? error : unavailable(stream, error);
      });
      if (through > last) {
        throw invalidArgument(
          `Invalid skip options: through is ${through}, but stream ${quote(stream.name)} ends at message ${last}`,
          "Give the number that the receiver's error names.",
        );
      }
      return await withTopic(
        context,
        name,
        (topic) => ownTransaction(context, (tx) => skipThrough(tx, { stream, topic, partitions }, through)),
      );
    },
  };
}
