import type { Stage } from "../stage.ts";

export const title = "Config history";
export const summary = "Two applications disagree about a topic's settings, and its history shows who they are.";

const DAY_MS = 24 * 60 * 60 * 1000;

export default async function ({ client, newClient, step, say, check, refused, advance }: Stage): Promise<void> {
  const shop = newClient({ identity: "shop" });
  const analytics = newClient({ identity: "analytics" });
  const retentionDays = async (): Promise<number> => Number((await client.topics.get("orders"))?.retention) / DAY_MS;

  await step("The shop declares its topic each time it starts.");
  await shop.topics.register("orders", { retention: "7d" });
  await shop.topics.register("orders", { retention: "7d" });
  check("The same declaration again writes nothing", (await client.topics.history("orders")).length, 1);

  await step("An hour later, analytics starts with other settings.");
  await advance("1h");
  await analytics.topics.register("orders", { retention: "90d" });
  check("The latest declaration wins", await retentionDays(), 90);

  await step("Both are deployed again, and each undoes the other.");
  await advance("1h");
  await shop.topics.register("orders", { retention: "7d" });
  check("Days of retention now", await retentionDays(), 7);
  await advance("1h");
  await analytics.topics.register("orders", { retention: "90d" });

  await step("Why does retention keep changing? Ask the history.");
  const history = await client.topics.history("orders");
  for (const { declaredBy, retention } of history) say(`${declaredBy} declared ${Number(retention) / DAY_MS} days`);
  check("It names both", history.map((snapshot) => snapshot.declaredBy), ["shop", "analytics", "shop", "analytics"]);

  await step("Settings that shape the tables are fixed.");
  const compact = analytics.topics.register("orders", { compacted: true });
  await refused("A topic cannot become compacted", compact, "TOPIC_CONFIG_MISMATCH");
}
