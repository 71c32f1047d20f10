-- The kinds of error. Each is a function of one error's text, so a summary and a filter always agree on it. The patterns
-- have no lookbehind, which makes them ten times slower.

-- The error with an ellipsis for each run of values: URLs, absolute paths, hex ids, and words with a digit or an @.
-- An HTTP status is no mere number, and is set aside meanwhile.
CREATE FUNCTION pgtopic.without_values(p_error text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $fn$
DECLARE
  v_letter CONSTANT text := $$\w\u00c0-\u052f$$;
  v_in_word CONSTANT text := '[' || v_letter || $$./\\:@%+~#\u0024&?|*-]*$$;
  v_value CONSTANT text := $$(?:\w+://[^\s"'<>)]*[\w/]|\m[a-f]{6,}\M|$$
    || v_in_word || $$(?:[\d@\\\u22ef]|\Y/)(?:$$ || v_in_word || '[' || v_letter || '/])?)';
  v_status CONSTANT text := $$(?i)\m((?:status|code|http|answered|responded|returned|gave|(?:responded|failed) with)\W{1,3})([45]\d\d)\M$$;
  v_error text COLLATE "C" := replace(p_error, chr(1), '0');
  v_code CONSTANT text := (regexp_match(v_error, v_status))[2];
BEGIN
  IF v_code IS NOT NULL THEN v_error := regexp_replace(v_error, v_status, $$\1$$ || chr(1)); END IF;
  RETURN replace(regexp_replace(v_error, v_value || '(?:[ ,]+' || v_value || ')*', chr(8230), 'g'), chr(1), coalesce(v_code, ''));
END $fn$;

-- Of that, with a midline ellipsis for whatever may be a name too. A word like a.b or a/b may be a host or a file, but
-- also an error's code. No result of without_values has that sign.
CREATE FUNCTION pgtopic.without_names(p_kind text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $fn$
DECLARE
  v_part CONSTANT text := $$[\w\u00c0-\u052f-]$$;
  v_name CONSTANT text := $$(?:"[^"]*"|\Y'[^']*'\Y|`[^`]*`|\u2026|$$
    || v_part || '*[a-z][A-Z]' || v_part || '*|' || v_part || '+(?:[./]' || v_part || '+)+)';
  v_before CONSTANT text := $$(?i)(\m(?:user|customer|tenant|account|mailbox|order|product|item|sku|key|id|named?|file|host|for|to|from):? |=\(?)$$;
BEGIN
  RETURN regexp_replace(regexp_replace(p_kind COLLATE "C", v_name || '(?:[ ,]+' || v_name || ')*', chr(8943), 'g'),
    v_before || v_part || '+', $$\1$$ || chr(8943), 'g');
END $fn$;

-- A kind as callers know it. It fits in a URL, and is never empty, which is easily taken for no filter.
CREATE FUNCTION pgtopic.kind_label(p_kind text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $fn$
BEGIN
  RETURN CASE WHEN p_kind = '' THEN '(empty)' WHEN length(p_kind) <= 300 THEN p_kind
    ELSE left(p_kind, 300) || ' #' || to_hex(hashtextextended(p_kind, 0)) END;
END $fn$;

-- LIKE rules out most other errors at a fraction of the cost. A discard tests them all under its group's lock.
CREATE FUNCTION pgtopic.is_of_kind(p_error text, p_label text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE STRICT AS $fn$
DECLARE
  v_kind text;
BEGIN
  IF p_error <> '' AND p_error NOT LIKE translate(left(p_label, 300), chr(8230) || chr(8943) || chr(92), '%%%') || '%' THEN RETURN false; END IF;
  v_kind := pgtopic.without_values(p_error);
  RETURN p_label = pgtopic.kind_label(v_kind) OR p_label = pgtopic.kind_label(pgtopic.without_names(v_kind));
END $fn$;
