import type { Consumer } from "../consume/consumer.ts";
import type { HandlerContext, TransactionalContext } from "../consume/handler.ts";
import type { Member } from "../consume/member.ts";
import type { ConsumerOptions } from "../consume/options.ts";
import type { WaitFor } from "../groups/wait-for.ts";
import { checkName } from "../model/check.ts";
import { hasCode, invalidArgument } from "../model/errors.ts";
import type { Log } from "../model/logger.ts";
import type { MessageType } from "../model/message-type.ts";
import type { GroupCancelTarget } from "../model/outcome.ts";
import type { TopicStore } from "../model/store.ts";
import type { Topic, TopicSettings } from "../postgres/topic-settings.ts";
import type { ProducerHost } from "../produce/producer.ts";
import type { RegisterOptions } from "../topics/register.ts";
import { kindOf } from "../util/kinds.ts";
import { quote } from "../util/text.ts";
import { checkDefinition, type TopicDefinition } from "./definition.ts";
import { peek, type RunnableGroup, type TypedGroup } from "./group.ts";
import { type Handlers, type ReceivedBy, type ResultOf, routeHandlers } from "./handlers.ts";
import type { TypedProducer } from "./producer.ts";

export type GroupOptions = Omit<ConsumerOptions, "group">;

export interface TypedTopic<
  Type extends MessageType = MessageType,
  Compacted extends boolean = false,
  Native = unknown,
> extends TypedProducer<Type, Compacted> {
  /** Creates the topic, or gives it the definition's settings. A worker does this for its groups' topics. */
  register(options?: RegisterOptions): Promise<Topic>;
  /** Does no I/O: a worker runs the group. */
  group<
    Given extends HandlersOf<Type, Native, NoInfer<Transactional>, NoInfer<Tombstones>>,
    Transactional extends boolean = false,
    Tombstones extends boolean = false,
  >(
    name: string,
    options: GroupOptions & { transactional?: Transactional; tombstones?: Tombstones; results: true | object },
    handlers: Given & NoInfer<NoOtherNames<Given, Type>>,
  ): TypedGroup<ReceivedBy<Type, Tombstones>, ResultOf<Given>>;
  group<Transactional extends boolean = false, Tombstones extends boolean = false>(
    name: string,
    options: GroupOptions & { transactional?: Transactional; tombstones?: Tombstones },
    handlers: HandlersOf<Type, Native, Transactional, NoInfer<Tombstones>>,
  ): TypedGroup<ReceivedBy<Type, Tombstones>>;
}

/** An inferred type is not checked for extra properties, and a misspelt name would be one. */
type NoOtherNames<Given, Type> = Given extends (...args: never[]) => unknown ? unknown
  : Record<Exclude<keyof Given, "batch" | ReceivedBy<Type, false>["name"]>, never>;

type HandlersOf<Type, Native, Transactional, Tombstones> = Handlers<
  ReceivedBy<Type, Tombstones>,
  [Transactional] extends [true] ? TransactionalContext<Native> : HandlerContext
>;

/** What typed topics and workers need of their client. */
export interface AppHost extends ProducerHost {
  readonly log: Log;
  /** The groups of each worker that runs. */
  readonly running: Set<readonly TypedGroup[]>;
  topic(name: string): TopicStore;
  register(name: string, settings?: TopicSettings, options?: RegisterOptions): Promise<Topic>;
  join(topic: string, types: readonly MessageType[], options: unknown): { member: Member; consumer: Consumer };
  readonly waitFor: WaitFor;
  cancel(topic: string, group: string, target: GroupCancelTarget): Promise<number>;
}

export function createTopic(host: AppHost, given: TopicDefinition): TypedTopic {
  const definition = checkDefinition(given);
  const { name, settings } = definition;
  return {
    ...definition.producer(host, host.topic(name)),
    register: (options) => host.register(name, settings, options),
    group(group: string, options: GroupOptions, handlers: unknown): RunnableGroup {
      checkName(group, "group");
      if (kindOf(options) !== "Object" || "group" in options || handlers === undefined) {
        throw invalidArgument(
          `Invalid arguments for group ${quote(group)}`,
          "Write group(name, options, handlers). The options are a consumer's, without group, and may be {}.",
        );
      }
      const { types, handler } = routeHandlers(definition, handlers);
      const { member, consumer } = host.join(name, types, { ...options, group });
      const runnable: RunnableGroup = {
        topic: name,
        name: group,
        consumer,
        handler,
        origin: () => ({ definition, member, host }),
        waitFor: (id, given) => host.waitFor(name, group, id, given, { expectsGroup: true }),
        // No worker may have run the group yet.
        cancel: (target) =>
          host.cancel(name, group, target).catch(async (error) => {
            if (!hasCode(error, "GROUP_NOT_FOUND")) throw error;
            await peek(runnable);
            return await host.cancel(name, group, target);
          }),
      };
      return runnable;
    },
  } as TypedTopic;
}
