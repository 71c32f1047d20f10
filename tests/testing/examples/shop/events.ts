/** The shop's topics, and what they carry. */
import { defineMessage, defineTopic } from "pgtopic";
import * as v from "valibot";

const order = { id: v.string(), email: v.string() };

/** No longer produced. Billing lists it until `topics.health` calls it drained. */
export const OrderPlacedV1 = defineMessage({
  name: "OrderPlaced",
  version: 1,
  schema: v.object({ ...order, dollars: v.number() }),
});
export const OrderPlaced = defineMessage({
  name: "OrderPlaced",
  version: 2,
  schema: v.object({ ...order, cents: v.number() }),
});
/** A row of `payments`, produced by its trigger. */
export const OrderPaid = defineMessage({
  name: "OrderPaid",
  version: 1,
  schema: v.object({ order_id: v.string(), email: v.string(), cents: v.number() }),
});
/** Produced by the warehouse, over HTTP. */
export const OrderPacked = defineMessage({ name: "OrderPacked", version: 1, schema: v.object({ id: v.string() }) });
/** It was not paid in time. */
export const OrderVoided = defineMessage({ name: "OrderVoided", version: 1, schema: OrderPlaced.schema! });
export const Orders = defineTopic("orders", {
  types: [OrderPlacedV1, OrderPlaced, OrderPaid, OrderPacked, OrderVoided],
  retention: "30d",
});

export const Receipt = defineMessage({
  name: "Receipt",
  version: 1,
  schema: v.object({ to: v.string(), orderId: v.string() }),
});
export const CartReminder = defineMessage({
  name: "CartReminder",
  version: 1,
  schema: v.object({ to: v.string(), items: v.number() }),
});
export const PaymentReminder = defineMessage({ name: "PaymentReminder", version: 1, schema: Receipt.schema! });
export const Mail = defineTopic("mail", { types: [Receipt, CartReminder, PaymentReminder], retention: "7d" });

export const ReportDue = defineMessage({ name: "ReportDue", version: 1, schema: v.object({}) });
export const Reports = defineTopic("reports", { types: [ReportDue], retention: "7d" });
