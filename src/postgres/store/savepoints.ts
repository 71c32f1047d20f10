/** Gives each handler of a shared transaction its savepoint, in as few round trips as the driver allows. */
import type { Transaction } from "../../model/database.ts";
import type { HandlerTransaction } from "../../model/store.ts";
import type { OwnStatements } from "../deadline.ts";
import { execute } from "../sql.ts";

const SAVEPOINT = "SAVEPOINT pgtopic_handler";
const RELEASE = `RELEASE ${SAVEPOINT}`;
/** Savepoints are not left to nest: each would keep an entry in the server's shared lock table. */
const RENEW = `${RELEASE}; ${SAVEPOINT}`;

export class SavepointTransaction implements HandlerTransaction {
  readonly tx: Transaction;
  readonly #own: OwnStatements;
  readonly #pipelines: boolean;
  readonly #onRevoke: () => void;
  /** The open savepoint has no writes yet, or has those of a handler that succeeded. */
  #savepoint: "none" | "empty" | "kept" = "none";
  /** The renewal that the running handler's statements follow. If it failed, ROLLBACK TO could undo earlier writes. */
  #renewal: Promise<unknown> | undefined;
  #revoked = false;
  #inFlight = 0;
  #sawError = false;
  /** Statements on the driver's own handle cannot be seen or refused here. */
  #gaveNative = false;

  constructor(own: OwnStatements, tx: Transaction, onRevoke: () => void) {
    this.#own = own;
    this.#pipelines = tx.pipelines === true;
    this.#onRevoke = onRevoke;
    const native = (): unknown => {
      this.#assertGranted();
      this.#gaveNative = true;
      return tx.native;
    };
    this.tx = {
      get native(): unknown {
        return native();
      },
      query: async <Row>(text: string, params?: unknown[]): Promise<{ rows: Row[] }> => {
        this.#assertGranted();
        this.#inFlight++;
        try {
          return await tx.query<Row>(text, params);
        } catch (error) {
          this.#sawError = true;
          throw error;
        } finally {
          this.#inFlight--;
        }
      },
    };
  }

  revoke(): boolean {
    this.#revoked = true;
    this.#onRevoke();
    return this.#seesAll();
  }

  async savepoint(): Promise<void> {
    if (this.#savepoint === "none") await execute(this.#own, SAVEPOINT);
    else if (this.#savepoint === "kept") {
      this.#renewal = this.#own.script!(RENEW);
      if (this.#pipelines) this.#renewal.catch(() => {});
      else await this.#renewal;
    }
    this.#savepoint = "empty";
  }

  async releaseSavepoint(isLast: boolean): Promise<void> {
    await this.#renewal;
    if (isLast || !this.#own.script) await this.end();
    // Only the server can tell whether a statement has failed.
    else if (this.#sawError || !this.#seesAll()) await this.#own.script(RENEW);
    else this.#savepoint = "kept";
    this.#sawError = false;
  }

  async rollBackSavepoint(): Promise<void> {
    await this.#renewal;
    await execute(this.#own, `ROLLBACK TO ${SAVEPOINT}`);
    this.#sawError = false;
  }

  /** Leaves no savepoint open. */
  async end(): Promise<void> {
    if (this.#savepoint !== "none") await execute(this.#own, RELEASE);
    this.#savepoint = "none";
  }

  #seesAll(): boolean {
    return this.#inFlight === 0 && !this.#gaveNative;
  }

  /** The error has SQLSTATE 25P01, as an adapter's own refusal does. */
  #assertGranted(): void {
    if (!this.#revoked) return;
    const message = "The handler's transaction has ended, so the statement was not sent. context.signal says why.";
    throw Object.assign(new Error(message), { code: "25P01" });
  }
}
