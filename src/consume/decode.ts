/** Validates a claimed message's payload with the schema of its type, and replaces it with the schema's output. */
import type { Claim } from "../model/lease.ts";
import type { Message } from "../model/message.ts";
import { describeType, validate, type Validated } from "../model/message-type.ts";
import { isThenable } from "../util/kinds.ts";
import { after, onAbort } from "../util/timers.ts";
import { InvalidPayload, timedOut } from "./failures.ts";
import { OutcomeRecord } from "./lease/outcomes.ts";
import type { ConsumerSettings } from "./options.ts";

/** Undefined if the message may run. Only an `InvalidPayload` is permanent. */
export type Verdict = { error: unknown } | undefined;

/** Returns a promise only when the schema does. It waits for that until `timeout` has passed, or the signal aborts. */
export function decode(
  settings: ConsumerSettings,
  claim: Claim,
  message: Message,
  context: { readonly signal: AbortSignal | undefined },
): Verdict | Promise<Verdict> {
  const type = settings.typeOf(message);
  const isTombstone = message.payload === null && claim.compacted;
  if (!type?.schema || (settings.tombstones && isTombstone)) return undefined;
  const result = validate(type, message.payload);
  if (!isThenable(result)) return judge(message, result as Validated, isTombstone);
  let cancels: (() => void)[];
  return new Promise<Validated>((resolve) => {
    const giveUp = (): void => resolve({ problem: "", thrown: { error: timedOut("schema", settings.timeout) } });
    cancels = [after(settings.timeout, giveUp), onAbort(context.signal, giveUp)];
    void (result as Promise<Validated>).then(resolve);
  }).then((validated) => {
    for (const cancel of cancels) cancel();
    return judge(message, validated, isTombstone);
  });
}

function judge(message: Message, result: Validated, isTombstone: boolean): Verdict {
  if (result.problem === undefined) return void (message.payload = result.value);
  if (result.thrown) return result.thrown;
  const problem = isTombstone
    ? "It is a tombstone, which the schema does not allow. Give the consumer `tombstones: true`, and redrive it."
    : `The payload does not fit ${describeType(message)}: ${result.problem}`;
  const hint = "Correct the consumer, and redrive the dead letter.";
  return { error: new InvalidPayload("INVALID_PAYLOAD", problem, { hint }) };
}

/** Records the messages that may not run. After an abort it records nothing. */
export async function decodeAll(
  settings: ConsumerSettings,
  claim: Claim,
  record: OutcomeRecord,
  signal: AbortSignal | undefined,
): Promise<void> {
  const results = record.jobs.map(({ message }) => decode(settings, claim, message!, { signal }));
  const verdicts = results.some(isThenable) ? await Promise.all(results) : results as Verdict[];
  if (!signal?.aborted && verdicts.some(Boolean)) record.screen(verdicts);
}

/** For a caller that hands the messages on. Nothing renews its lease, so a schema gets no longer than that lasts. */
export async function decodeClaim(
  settings: ConsumerSettings,
  claim: Claim,
  signal?: AbortSignal,
): Promise<{ messages: Message[]; record: OutcomeRecord }> {
  const record = new OutcomeRecord(settings, claim, undefined, {});
  await decodeAll({ ...settings, timeout: Math.min(settings.timeout, settings.lease) }, claim, record, signal);
  return { messages: record.jobs.flatMap(({ message }) => message ?? []), record };
}
