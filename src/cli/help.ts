import type { Command } from "commander";

/** Adds a subcommand whose help ends with examples. */
export function subcommand(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  return withExamples(parent.command(usage).description(description), examples);
}

export function withExamples(command: Command, examples: string[]): Command {
  return command.addHelpText("after", ["", "Examples:", ...examples.map((example) => `  ${example}`)].join("\n"));
}
