/** All the shop's DDL, as a script to review and to run once. The application itself runs none. */
import { migrateSql, registerTopicSql } from "pgtopic";
import { Mail, Orders, Reports } from "./events.ts";

export const MIGRATIONS: string = [
  migrateSql(),
  ...[Orders, Mail, Reports].map(({ name, settings }) => registerTopicSql(name, settings)),
  registerTopicSql("workflows", { indexKeys: true, retention: "30d" }),
  `CREATE TABLE orders (id text PRIMARY KEY, email text NOT NULL, cents integer NOT NULL CHECK (cents > 0));
  CREATE TABLE accounts (email text PRIMARY KEY, cents integer NOT NULL);
  CREATE TABLE reports (day date PRIMARY KEY, cents integer NOT NULL);

  -- The payment service writes this table. It is another program, which knows nothing of pgtopic.
  CREATE TABLE payments (order_id text PRIMARY KEY REFERENCES orders, email text NOT NULL, cents integer NOT NULL);
  CREATE FUNCTION announce_payment() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM pgtopic.produce(
      topic => 'orders', name => 'OrderPaid', version => 1, payload => to_jsonb(NEW), key => NEW.order_id,
      tenant => NEW.email);
    RETURN NULL;
  END $$;
  CREATE TRIGGER announce AFTER INSERT ON payments FOR EACH ROW EXECUTE FUNCTION announce_payment();`,
].join("\n");
