/** A group's limits, in words and as a form. */
import type { VNode } from "preact";
import type { FlowLimits, GroupLimits } from "../../../../model/group-limits.ts";
import { formatDuration } from "../../../../util/duration.ts";
import type { Api } from "../../api.ts";
import { number } from "../../format.ts";
import { parseMillis } from "../../input.ts";
import { Field } from "../../parts/basics.tsx";
import type { Question, Values } from "../../question.ts";
import type { GroupState } from "../../snapshot.ts";

type Flow = FlowLimits<number>;

export function describeLimits({ rate, inFlight }: Flow): string {
  return [rate && `${number(rate.max)} per ${formatDuration(rate.per)}`, inFlight && `${number(inFlight)} in flight`]
    .filter(Boolean).join(", ");
}

export function describeGroupLimits(limits: GroupLimits<number>): string {
  return [describeLimits(limits), limits.tenant && `each tenant ${describeLimits(limits.tenant) || "in turn"}`]
    .filter(Boolean).join("; ");
}

export function limitsQuestion(
  api: Api,
  groupPath: string,
  { name, limits, declaredLimits = limits }: GroupState,
): Question {
  return {
    title: `Limits of ${name}`,
    verb: "Set limits",
    body: (
      <>
        <p>The code declares {describeGroupLimits(declaredLimits) || "no limits"}.</p>
        <FlowFields legend="The group" prefix="group" flow={limits} />
        <FlowFields legend="Each tenant" prefix="tenant" flow={limits.tenant ?? {}} />
        <label class="choice">
          <input name="turns" type="checkbox" defaultChecked={limits.tenant && !describeLimits(limits.tenant)} />
          Take tenants in turn even with no limit
        </label>
        <p class="muted">
          An empty field is no limit. These outlast restarts, until a consumer changes the limits that it declares.
        </p>
      </>
    ),
    async act(values) {
      const tenant = flowOf(values, "tenant");
      const inTurn = values("turns") || describeLimits(tenant);
      await api.send("POST", `${groupPath}/limit`, { limits: { ...flowOf(values, "group"), ...inTurn && { tenant } } });
      return `Set the limits of ${name}.`;
    },
  };
}

function flowOf(values: Values, prefix: string): Flow {
  const [max, inFlight] = [values(`${prefix}Max`), values(`${prefix}InFlight`)];
  return {
    rate: max ? { max: Number(max), per: parseMillis("Per", values(`${prefix}Per`)) } : undefined,
    inFlight: inFlight ? Number(inFlight) : undefined,
  };
}

function FlowFields(
  { legend, prefix, flow: { rate, inFlight } }: { legend: string; prefix: string; flow: Flow },
): VNode {
  return (
    <fieldset>
      <legend>{legend}</legend>
      <Field label="Deliveries">
        <input name={`${prefix}Max`} type="number" min={1} defaultValue={String(rate?.max ?? "")} />
      </Field>
      <Field label="Per">
        <input name={`${prefix}Per`} autocomplete="off" defaultValue={formatDuration(rate?.per ?? 1000)} />
      </Field>
      <Field label="In flight">
        <input name={`${prefix}InFlight`} type="number" min={1} defaultValue={String(inFlight ?? "")} />
      </Field>
    </fieldset>
  );
}
