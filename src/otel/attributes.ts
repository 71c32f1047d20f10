import type { Attributes } from "@opentelemetry/api";

export interface MessageLabels {
  name?: string | null | undefined;
  version?: number | undefined;
  tenant?: string | null | undefined;
}

/** A name or a tenant that is absent gets no attribute. */
export function messageAttributes({ name, version, tenant }: MessageLabels): Attributes {
  return {
    ...typeof name === "string" && { "pgtopic.message.name": name },
    ...typeof version === "number" && { "pgtopic.message.version": version },
    ...typeof tenant === "string" && { "pgtopic.message.tenant": tenant },
  };
}
