/** This process's test clocks, by their ids. They are global, so that the ESM and CommonJS builds share them. */
export function testClocks(): Map<string, () => Date> {
  return (globalThis as Record<symbol, Map<string, () => Date>>)[Symbol.for("pgtopic.clocks")] ??= new Map();
}
