/** Validates each claimed message's payload with the schema of its type. */
import { describeError } from "../model/describe-error.ts";
import { PgTopicError } from "../model/errors.ts";
import type { Claim } from "../model/lease.ts";
import type { Message } from "../model/message.ts";
import { describeType, validate, type Validated } from "../model/message-type.ts";
import { isThenable } from "../util/kinds.ts";
import type { FailedDelivery } from "./failures.ts";
import type { ConsumerSettings } from "./options.ts";

/** A message in neither list must be released. */
export interface Decoded {
  messages: Message[];
  /** A retry would fail validation again, so these are dead-lettered at once. */
  invalid: FailedDelivery[];
}

export async function decode(settings: ConsumerSettings, claim: Claim): Promise<Decoded> {
  const decoded: Decoded = { messages: [], invalid: [] };
  const messages = claim.takeMessages();
  const isTombstone = (message: Message): boolean => message.payload === null && claim.compacted;
  const results = messages.map((message) => {
    const type = settings.typeOf(message);
    return !type || (settings.tombstones && isTombstone(message))
      ? { value: message.payload }
      : validate(type, message.payload);
  });
  const validated = results.some(isThenable) ? await Promise.all(results) : results;

  messages.forEach((message, index) => {
    const result = validated[index] as Validated;
    if (result.problem === undefined) {
      message.payload = result.value;
      decoded.messages.push(message);
      return;
    }
    const problem = isTombstone(message)
      ? "It is a tombstone, which the schema does not allow. Give the consumer `tombstones: true`, and redrive it."
      : `The payload does not fit ${describeType(message)}: ${result.problem}`;
    const hint = "Correct the consumer, and redrive the dead letter.";
    const failure = { id: message.id, error: describeError(problem), permanent: true };
    const error = new PgTopicError("INVALID_PAYLOAD", problem, { hint });
    decoded.invalid.push({ message, error, failure, willRetry: false });
  });
  return settings.onDead === "hold" && decoded.invalid.length > 0 ? holdKeys(decoded) : decoded;
}

/** Nothing of a key runs after its invalid message, and that dies only once it is the key's first. */
function holdKeys({ messages, invalid }: Decoded): Decoded {
  const firstInvalid = new Map<string | null, number>();
  for (const { message: { key, id } } of invalid) if (key !== null && !firstInvalid.has(key)) firstInvalid.set(key, id);
  const runnable = messages.filter(({ key, id }) => id < (firstInvalid.get(key) ?? Infinity));
  for (const { key } of runnable) firstInvalid.delete(key);
  return {
    messages: runnable,
    invalid: invalid.filter(({ message: { key, id } }) => key === null || firstInvalid.get(key) === id),
  };
}
