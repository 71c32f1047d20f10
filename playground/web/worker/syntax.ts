/** Finds the line of a syntax error. A parser only knows where it gave up, which can be far below the mistake. */
import { parse } from "@babel/parser";
import { type Token, tokenizer, tokTypes } from "acorn";

export interface Mistake {
  line: number;
  text: string;
}

/** What Acorn, Babel and Sucrase throw. */
export type ParseError = SyntaxError & { pos: number; loc: { line: number }; details?: { expected?: string } };

const CLOSERS: Record<string, string> = { "(": ")", "[": "]", "{": "}", "${": "}" };

/** `refusal` is the compiler's own error. */
export function findMistake(source: string, refusal: ParseError): Mistake {
  const error = parseError(source);
  if (!error) return mistakeOf(refusal);
  const reported = mistakeOf(error);
  const { tokens, whole } = tokensOf(source);
  const cause = runawayTemplate(source, tokens, reported.line) ??
    (whole ? unpairedBracket(source, tokens) : undefined) ?? missingComma(tokens, error);
  return cause && cause.line < reported.line
    ? { line: cause.line, text: `${cause.text} (noticed on line ${reported.line})` }
    : reported;
}

/** Sucrase blames an arrow function's first line for any error in its body, and lets a string run over lines. */
function parseError(source: string): ParseError | undefined {
  try {
    parse(source, { sourceType: "module", plugins: ["typescript"] });
    return undefined;
  } catch (error) {
    return error as ParseError;
  }
}

/** As far as they can be read. Babel gives none for a source that does not parse. */
function tokensOf(source: string): { tokens: Token[]; whole: boolean } {
  const tokens: Token[] = [];
  try {
    for (const token of tokenizer(source, { ecmaVersion: "latest", locations: true })) tokens.push(token);
    return { tokens, whole: true };
  } catch {
    return { tokens, whole: false };
  }
}

function mistakeOf({ message, loc }: ParseError): Mistake {
  return { line: loc.line, text: message.replace(/ \(\d+:\d+\)$/, "") };
}

/** A template that lacks a backtick or a brace ends at the start of the next, whose text is then read as code. */
function runawayTemplate(source: string, tokens: readonly Token[], errorLine: number): Mistake | undefined {
  const cutShort = source.split("\n").findIndex((line) => /\$\{[^}`]*`[^`]*$/.test(line));
  if (cutShort >= 0) return { line: cutShort + 1, text: "This ${ is never closed" };
  if ((source.match(/(?<!\\)`/g) ?? []).length % 2 === 0) return undefined;
  const backticks = tokens.filter(({ type }) => type === tokTypes.backQuote).map(lineOf);
  const line = backticks.find((line, index) => {
    const end = backticks[index + 1] ?? Infinity;
    return index % 2 === 0 && end > line && end >= errorLine - 1;
  });
  return line === undefined ? undefined : { line, text: "Unterminated template" };
}

/** If the brackets do not add up, the indentation tells which one has lost its partner. */
function unpairedBracket(source: string, tokens: readonly Token[]): Mistake | undefined {
  const lines = source.split("\n");
  const indentOf = (token: Token): number => lines[lineOf(token) - 1]!.search(/\S/);
  const openers = tokens.filter(({ type }) => type.label in CLOSERS);
  const closers = tokens.filter(({ type }) => Object.values(CLOSERS).includes(type.label));
  const surplus = openers.length - closers.length;
  if (surplus === 0) return undefined;

  const open: Token[] = [];
  for (const token of [...openers, ...closers].sort((a, b) => a.start - b.start)) {
    const { label } = token.type;
    if (label in CLOSERS) {
      open.push(token);
      continue;
    }
    const opener = open.at(-1);
    const matches = opener !== undefined && CLOSERS[opener.type.label] === label;
    const shift = matches && token.loc!.start.column === indentOf(token) ? indentOf(token) - indentOf(opener) : 0;
    if (surplus < 0 && (!matches || shift > 0)) return { line: lineOf(token), text: `This ${label} closes nothing` };
    if (surplus > 0 && (!matches || shift < 0)) break;
    open.pop();
  }
  const unclosed = open.at(-1);
  return unclosed && { line: lineOf(unclosed), text: `This ${unclosed.type.label} is never closed` };
}

function missingComma(tokens: readonly Token[], { pos, details }: ParseError): Mistake | undefined {
  const before = details?.expected === "," ? tokens.findLast(({ end }) => end <= pos) : undefined;
  return before && { line: before.loc!.end.line, text: "A comma is missing at the end of this line" };
}

function lineOf({ loc }: Token): number {
  return loc!.start.line;
}
