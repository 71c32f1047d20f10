-- The arithmetic of a rate limit, which groups and tenants share.
--
-- A rate is { "max", "per" }, with per in milliseconds. Its window is an array of pairs, oldest first: a time in
-- epoch milliseconds, and how many deliveries were leased then. A null rate allows anything.

CREATE FUNCTION pgtopic.epoch_ms(p_time timestamptz) RETURNS bigint LANGUAGE sql STABLE AS $fn$
  SELECT (date_part('epoch', p_time) * 1000)::bigint
$fn$;

-- How many deliveries the rate allows now, or null for any number.
CREATE FUNCTION pgtopic.rate_allowance(p_window bigint[], p_rate jsonb, p_now timestamptz)
RETURNS bigint LANGUAGE plpgsql STABLE AS $fn$
DECLARE
  v_start CONSTANT bigint := pgtopic.epoch_ms(p_now) - (p_rate -> 'per')::bigint;
  v_left bigint := p_rate -> 'max';
BEGIN
  FOR i IN 1..cardinality(p_window) BY 2 LOOP
    IF p_window[i] > v_start THEN v_left := v_left - p_window[i + 1]; END IF;
  END LOOP;
  RETURN CASE WHEN v_left < 0 THEN 0 ELSE v_left END;
END $fn$;

-- When the rate next allows a delivery.
CREATE FUNCTION pgtopic.rate_allowed_at(p_window bigint[], p_rate jsonb, p_now timestamptz)
RETURNS timestamptz LANGUAGE plpgsql STABLE AS $fn$
DECLARE
  v_left bigint := p_rate -> 'max';
BEGIN
  FOR i IN REVERSE cardinality(p_window)..2 BY 2 LOOP
    v_left := v_left - p_window[i];
    IF v_left <= 0 THEN
      RETURN p_now + greatest(p_window[i - 1] + (p_rate -> 'per')::bigint - pgtopic.epoch_ms(p_now), 0) * interval '1 ms';
    END IF;
  END LOOP;
  RETURN p_now;
END $fn$;

-- The window with p_count more deliveries. Those in the same 32nd of per share a pair, with the later time, which
-- bounds its size, never lets the rate be exceeded, and costs at most 3% of it.
CREATE FUNCTION pgtopic.rate_charged(p_window bigint[], p_rate jsonb, p_now timestamptz, p_count bigint)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $fn$
DECLARE
  v_now CONSTANT bigint := pgtopic.epoch_ms(p_now);
  v_per CONSTANT bigint := p_rate -> 'per';
  v_size CONSTANT integer := cardinality(p_window);
BEGIN
  IF p_rate IS NULL THEN RETURN '{}'; END IF;
  IF p_count = 0 THEN RETURN p_window; END IF;
  IF p_window[v_size - 1] * 32 / v_per >= v_now * 32 / v_per THEN
    RETURN p_window[:v_size - 2] || ARRAY[greatest(v_now, p_window[v_size - 1]), p_window[v_size] + p_count];
  END IF;
  WHILE p_window[1] <= v_now - v_per LOOP p_window := p_window[3:]; END LOOP;
  RETURN p_window || ARRAY[v_now, p_count];
END $fn$;

-- The window after the clock has stepped back by p_step.
CREATE FUNCTION pgtopic.rate_moved_back(p_window bigint[], p_step interval) RETURNS bigint[] LANGUAGE sql STABLE AS $fn$
  SELECT ARRAY(
    SELECT value - place % 2 * (date_part('epoch', p_step) * 1000)::bigint
    FROM unnest(p_window) WITH ORDINALITY item (value, place) ORDER BY place)
$fn$;
