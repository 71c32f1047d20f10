export type LogLevel = "debug" | "info" | "warn" | "error";
export type LogFields = Record<string, unknown>;

/**
 * `console` fits, and so does any part of it. A line's message is fixed text, and whatever came from users is in its
 * fields. Payloads are in neither: a handler's error is logged without the values that it quotes from one.
 */
export type Logger = { [Level in LogLevel]?: (message: string, fields: LogFields) => void };

export type Log = (level: LogLevel, message: string, fields: LogFields) => void;

/** Without a logger, warnings and errors go to the console, one line each. */
export function createLog(logger: Logger | undefined): Log {
  return (level, message, fields) => {
    try {
      if (logger) logger[level]?.(message, fields);
      else if (level === "warn" || level === "error") console[level](`pgtopic: ${message}`, JSON.stringify(fields));
    } catch {
      // A broken logger must not stop delivery, and there is nowhere left to report it.
    }
  };
}
