/** Input that the reader refuses. The command line and the router each turn it into their own kind of error. */
export class JsonError extends Error {
  /** From 1. */
  readonly line: number;
  readonly hint: string | undefined;

  constructor(line: number, problem: string, hint?: string) {
    super(problem);
    this.line = line;
    this.hint = hint;
  }
}
