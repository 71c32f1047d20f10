import * as v from "valibot";
import { check, checkName } from "../model/check.ts";
import { invalidArgument } from "../model/errors.ts";
import { checkMessageType, describeType, type MessageType, typeKey } from "../model/message-type.ts";
import { checkSettings, type TopicSettings } from "../postgres/topic-settings.ts";
import type { ProducerHost } from "../produce/producer.ts";
import { list } from "../util/checks.ts";
import { kindOf } from "../util/kinds.ts";
import { quote } from "../util/text.ts";
import { type ProducerTarget, type TypedProducer, typedProducer } from "./producer.ts";

/** A topic's name, message types and settings. It belongs to no client, so any program can import it. */
export interface TopicDefinition<Type extends MessageType = MessageType, Compacted extends boolean = boolean> {
  readonly name: string;
  readonly types: readonly Type[];
  readonly settings: TopicSettings & { compacted?: Compacted };
}

/** A definition brings its producer's code along, so that a remote client without typed topics does not bundle it. */
export interface FullDefinition extends TopicDefinition {
  producer(host: ProducerHost, topic: ProducerTarget): TypedProducer;
}

/** Takes any of a topic's settings beside `types`, which lists every version that is still produced or handled. */
export function defineTopic<Type extends MessageType, const Compacted extends boolean = false>(
  name: string,
  definition: TopicSettings & { types: readonly Type[]; compacted?: Compacted },
): TopicDefinition<Type, NoInfer<Compacted>> {
  checkName(name, "topic");
  const what = `definition of topic ${quote(name)}`;
  const hint = 'Write defineTopic("orders", { types: [Placed, Paid] }), with types that defineMessage has made.';
  if (kindOf(definition) !== "Object") throw invalidArgument(`Invalid ${what}: it must be an object`, hint);
  const { types, ...settings } = definition;
  checkSettings(settings);
  if (check(list(v.unknown()), types, `types of topic ${quote(name)}`, hint).length === 0) {
    throw invalidArgument(`Invalid ${what}: it has no types`, hint);
  }
  const keys = new Set<string>();
  for (const type of types) {
    const key = typeKey(checkMessageType(type));
    if (keys.has(key)) {
      throw invalidArgument(
        `Invalid ${what}: it lists ${describeType(type)} twice`,
        "Give each type a name or a version of its own.",
      );
    }
    keys.add(key);
  }
  const listed = Object.freeze([...types]);
  const producer: FullDefinition["producer"] = (host, topic) => typedProducer(host, topic, name, listed);
  return Object.freeze({ name, types: listed, settings: Object.freeze(settings), producer });
}

export function checkDefinition(given: TopicDefinition): FullDefinition {
  if (kindOf(given?.settings) === "Object") {
    return defineTopic(given.name, { ...given.settings, types: given.types }) as FullDefinition;
  }
  throw invalidArgument("Invalid topic definition", "Pass what defineTopic(name, { types }) returns.");
}
