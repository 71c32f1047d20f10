const encoder = new TextEncoder();
const scratch = new Uint8Array(1024);

/** The 32-bit FNV-1a hash of the key's UTF-8 bytes, modulo the count. It can never change: keys would lose their order. */
export function partitionOf(key: string, partitions: number): number {
  let hash = 0x811c9dc5;
  const bytes = 3 * key.length <= scratch.length ? scratch : new Uint8Array(3 * key.length);
  const { written } = encoder.encodeInto(key, bytes);
  for (let at = 0; at < written; at++) hash = Math.imul(hash ^ bytes[at]!, 0x01000193);
  return (hash >>> 0) % partitions;
}

/** For a message to a user: `partition 3`, or `partitions 0, 1`. */
export function describePartitions(rows: readonly { partition: number }[]): string {
  return `partition${rows.length === 1 ? "" : "s"} ${rows.map((row) => row.partition).join(", ")}`;
}
