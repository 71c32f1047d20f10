/** The message types that the router enforces. */
import { invalidArgument } from "../model/errors.ts";
import { checkMessageType, describeType, type MessageType, typeId, typeKey } from "../model/message-type.ts";
import { isThenable, kindOf } from "../util/kinds.ts";
import { quote } from "../util/text.ts";
import { isObject } from "./fields.ts";

/** The type of a name and version in a topic. A topic that has types takes no others. */
export type TopicTypes = (topic: string, id: Pick<MessageType, "name" | "version">) => MessageType;

export function createTopicTypes(given: unknown = {}): TopicTypes {
  if (!isObject(given) || kindOf(given) === "Map") {
    throw invalidArgument("Invalid router options: types must be a plain object", "Write { orders: [OrderPlaced] }.");
  }
  const topics = new Map(
    Object.entries(given).map(([topic, types]) => [topic, [types].flat().map(checkMessageType)]),
  );
  for (const [topic, types] of topics) {
    if (new Set(types.map(typeKey)).size === types.length) continue;
    throw invalidArgument(
      `Invalid router options: two types of topic ${quote(topic)} have the same version and name`,
      "List one type for each name and version.",
    );
  }
  return (topic, wanted) => {
    const types = topics.get(topic);
    const type = types ? types.find((each) => typeKey(each) === typeKey(wanted)) : typeId(wanted);
    if (type) return type;
    throw invalidArgument(
      `Topic ${quote(topic)} has no message type of ${describeType(wanted)}`,
      types!.some((each) => each.name)
        ? `Its types are: ${types!.map(describeType).join(", ")}.`
        : `Its versions are: ${types!.map((each) => each.version).join(", ")}.`,
    );
  };
}

/** A schema's output may be no JSON, or no valid input. So a payload that goes out is checked, and stays as stored. */
export function checkOnly({ name, version, schema }: MessageType): MessageType {
  if (!schema) return { name, version };
  return {
    name,
    version,
    schema: {
      "~standard": {
        version: 1,
        vendor: "pgtopic",
        validate(value) {
          const result = schema["~standard"].validate(value);
          const keep = (outcome: Awaited<typeof result>) => outcome.issues ? outcome : { value };
          return isThenable(result) ? Promise.resolve(result).then(keep) : keep(result);
        },
      },
    },
  };
}
