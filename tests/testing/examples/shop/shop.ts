/** A small shop on Drizzle. It takes orders, keeps its customers' accounts, sends mail, and reports each night. */
import { sql } from "drizzle-orm";
import type { PgDatabase, PgQueryResultHKT } from "drizzle-orm/pg-core";
import { createClient, PermanentError, PgTopicError } from "pgtopic";
import { drizzleAdapter } from "pgtopic/drizzle";
import { createWorkflows, defineWorkflow } from "pgtopic/workflow";
import {
  CartReminder,
  Mail,
  OrderPlaced,
  Orders,
  OrderVoided,
  PaymentReminder,
  Receipt,
  ReportDue,
  Reports,
} from "./events.ts";
import * as tables from "./tables.ts";

type Db = PgDatabase<PgQueryResultHKT>;

export interface MailService {
  /** A second call with the same `reference` sends nothing. It allows ten calls a second. */
  send(mail: { reference: string; to: string; subject: string }): Promise<"sent" | "no such address">;
}

export async function openShop(db: Db, mailService: MailService) {
  const client = createClient(drizzleAdapter(db));
  await client.schedules.register("nightly", { cron: "0 2 * * *", topic: Reports.name, type: ReportDue, payload: {} });
  const [orders, mail] = [client.topic(Orders), client.topic(Mail)];

  /** One reminder, an hour after the cart's last change. */
  function changeCart(email: string, items: number) {
    return mail.produce(CartReminder, { to: email, items }, { key: email, delay: "1h", replace: true });
  }

  /** An order has three days to be paid, with a reminder after the first. */
  const Checkout = defineWorkflow(
    { name: "checkout", version: 1, input: OrderPlaced.schema!, signals: { paid: undefined } },
    async (order, run) => {
      if (await run.waitFor("paid", { timeout: "1d" })) return "paid";
      await run.step(
        "remind",
        ({ idempotencyKey }) =>
          mail.produce(PaymentReminder, { to: order.email, orderId: order.id }, { idempotencyKey }),
      );
      if (await run.waitFor("paid", { timeout: "2d" })) return "paid";
      await run.step(
        "void",
        ({ idempotencyKey }) =>
          orders.produce(OrderVoided, order, { key: order.id, tenant: order.email, idempotencyKey }),
      );
      return "voided";
    },
  );
  const flows = createWorkflows(client, [Checkout], { retention: "30d" });

  /** The row, its event, its checkout and the end of the reminder commit together. */
  function placeOrder(order: typeof tables.orders.$inferInsert) {
    return db.transaction(async (transaction) => {
      const tx = drizzleAdapter(transaction);
      await orders.produce(OrderPlaced, order, { key: order.id, tenant: order.email, tx });
      await flows.start(Checkout, order, { id: order.id, tx });
      await client.topics.cancel(Mail.name, { key: order.email, name: CartReminder.name }, { tx });
      await transaction.insert(tables.orders).values(order);
    });
  }

  // Adding to a balance is not idempotent. It happens exactly once, because it commits with the acknowledgement.
  const billing = orders.group("billing", { transactional: true }, {
    OrderPlaced: ({ version, payload }, { tx }) =>
      charge(tx.native, payload.email, version === 1 ? Math.round(payload.dollars * 100) : payload.cents),
    async OrderPaid({ payload }, { tx }) {
      await charge(tx.native, payload.email, -payload.cents);
      await mail.produce(Receipt, { to: payload.email, orderId: payload.order_id }, { tx });
      await flows.signal(Checkout, payload.order_id, "paid", true, { tx }).catch((error) => {
        // An order of the last release has no checkout.
        if (!(error instanceof PgTopicError && error.code === "RUN_NOT_FOUND")) throw error;
      });
    },
    OrderVoided: ({ payload }, { tx }) => charge(tx.native, payload.email, -payload.cents),
  });

  /** The mail service is outside the transaction, so a mail can come twice. Its id tells the service so. */
  async function send(id: number, to: string, subject: string) {
    const outcome = await mailService.send({ reference: `mail-${id}`, to, subject });
    if (outcome === "no such address") throw new PermanentError("No such address");
  }
  const limits = { rate: { max: 10, per: "1s" } } as const;
  const mailer = mail.group("mailer", { limits, retry: { attempts: 3, backoff: "1m" } }, {
    Receipt: ({ id, payload }) => send(id, payload.to, `Your receipt for order ${payload.orderId}`),
    PaymentReminder: ({ id, payload }) => send(id, payload.to, `Order ${payload.orderId} has not been paid`),
    CartReminder: ({ id, payload }) => send(id, payload.to, `Items in your cart: ${payload.items}`),
  });

  const reporting = client.topic(Reports).group("reporting", { transactional: true }, async ({ createdAt }, { tx }) => {
    const cents = sql`(SELECT coalesce(sum(cents), 0) FROM ${tables.accounts})`;
    await tx.native.insert(tables.reports).values({ day: createdAt.toISOString().slice(0, 10), cents });
  });

  const worker = client.worker([billing, mailer, reporting, flows.group()]);
  const checkoutOf = (orderId: string) => flows.waitFor(Checkout, orderId, { timeout: 0 });
  return { changeCart, placeOrder, checkoutOf, billing, worker, close: client.close };
}

async function charge(db: Db, email: string, cents: number) {
  await db.insert(tables.accounts).values({ email, cents })
    .onConflictDoUpdate({ target: tables.accounts.email, set: { cents: sql`${tables.accounts.cents} + ${cents}` } });
}
