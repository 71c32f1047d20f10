/**
 * A transaction that notifies holds a lock of the whole server through its commit, so such commits cannot share a flush.
 * When many produce at once, one therefore announces a quiet period, in which listeners poll and the others send nothing.
 *
 * The advisory locks are numbered under the sequence's oid. A producer that gets 1, 2 or 3 notifies, so a quiet period
 * takes four open transactions to begin. Whoever may stay silent shares 0.
 */
export function produceNotify({ schema, channel, topic }: Record<"schema" | "channel" | "topic", string>): string {
  const locks = `'${schema}.message_id_${topic}'::regclass::oid`;
  const micros = "(date_part('epoch', clock_timestamp()) * 1e6)::bigint";
  return `
    -- How many milliseconds are left of a quiet period, if there is one. Its end is the start of an idempotency key,
    -- after four zero bytes, and commits with the announcement.
    CREATE FUNCTION ${schema}.quietMs_r2_${topic}() RETURNS integer LANGUAGE plpgsql AS $function$
    DECLARE
      v_now CONSTANT bigint := ${micros};
    BEGIN
      RETURN (
        SELECT 1 + (('x' || encode(substr(key_hash, 5, 8), 'hex'))::bit(64)::bigint - v_now) / 1000
        FROM ${schema}.idempotency_key_${topic}
        WHERE key_hash > int4send(0) || int8send(v_now) AND key_hash < int4send(0) || int8send(v_now + 100001)
        ORDER BY key_hash DESC LIMIT 1);
    END $function$;

    -- For a producer that did not get lock 1. Reading the period would make serializable transactions conflict.
    CREATE FUNCTION ${schema}.notifyUnlessQuiet_r2_${topic}() RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      IF current_setting('transaction_isolation') <> 'serializable' AND pg_try_advisory_xact_lock_shared(${locks}::integer, 0) THEN
        IF ${schema}.quietMs_r2_${topic}() IS NOT NULL THEN RETURN; END IF;
        IF NOT (pg_try_advisory_xact_lock(${locks}::integer, 2) OR pg_try_advisory_xact_lock(${locks}::integer, 3)) THEN
          INSERT INTO ${schema}.idempotency_key_${topic} (key_hash, expires_at)
          VALUES (int4send(0) || int8send(${micros} + 100000) || int4send(pg_backend_pid()), ${schema}.now() + interval '1 hour')
          ON CONFLICT DO NOTHING;
          PERFORM pg_notify('${channel}', '${topic} quiet');
        END IF;
      END IF;
      PERFORM pg_notify('${channel}', '${topic}');
    END $function$;

    -- For a listener: what is left of a quiet period; else 0 while a producer that may have stayed silent is open; else
    -- null. The locks are read last, since such a producer takes its own before it reads the period.
    CREATE FUNCTION ${schema}.silentMs_r2_${topic}() RETURNS integer LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $function$
    BEGIN
      RETURN coalesce(${schema}.quietMs_r2_${topic}(), (
        SELECT 0 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = ${locks} AND objid = 0
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) LIMIT 1));
    END $function$;`;
}
