-- Writes what looks for a table's keys: the probes of look(), and the functions that rewritten statements call.

CREATE OR REPLACE FUNCTION millrace_region.make_probe(kind text, key millrace_region.keys, stored regclass) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    given text := millrace_region.given_keys(key, '$1');
    matches text := format('FROM %s t WHERE %s', stored, millrace_region.matches_given(key));
    hash text := millrace_region.hash_of(key, 'k."key %1$s"');
    found text := '''n'', k."key number", ''found'', true';
    query text := format('SELECT jsonb_build_object(%s) FROM %s WHERE EXISTS (SELECT %s%s)', found, given, matches,
        -- A unique key has an index, which Postgres must use however few rows it thinks there are.
        CASE kind WHEN 'child' THEN '' ELSE ' OFFSET 0' END);
    ledger text := format(
        $sql$ UNION ALL SELECT jsonb_build_object('n', k."key number", 'move', m.id, 'side', m.side) FROM %s,
        LATERAL (SELECT id, side FROM millrace_region.moves WHERE hashes @> ARRAY[%s] OFFSET 0) m$sql$, given, hash);
    if_missing text := format(' WHERE NOT EXISTS (SELECT %s OFFSET 0)', matches);
BEGIN
    INSERT INTO millrace_region.probes VALUES (
        key.table_id, key.name, kind,
        CASE kind
            WHEN 'row' THEN format(
                'SELECT jsonb_build_object(%s, ''row'', t.written) FROM %s, LATERAL (SELECT (t.*)::text AS written %s OFFSET 0) t',
                found, given, matches) || ledger || if_missing
            WHEN 'parent' THEN query || ledger || if_missing
            WHEN 'lock' THEN query || ledger
            ELSE query END,
        CASE kind
            WHEN 'lock' THEN format(
                'SELECT ARRAY(SELECT k."key number" FROM %s, LATERAL (SELECT %s FOR NO KEY UPDATE) t)', given, matches)
            ELSE format('SELECT ARRAY(SELECT %s FROM %s)', hash, given) END,
        millrace_region.bulk_claim_of(key, kind = 'child'));
END $$;

-- These take any table, and stay when a key has gone, so that a statement rewritten for another schema is only slow.
CREATE OR REPLACE FUNCTION millrace_region.make_fallbacks(key millrace_region.keys) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    arrays text := CASE cardinality(key.columns) WHEN 1 THEN 'anycompatiblearray'
        ELSE millrace_region.each_column(key, '%3$s[]', ', ') END;
BEGIN
    IF to_regprocedure(format('millrace_region.%I(anyelement, %s)', 'find ' || key.label, arrays)) IS NULL THEN
        EXECUTE format(
            'CREATE FUNCTION millrace_region.%I(anyelement, %s) RETURNS SETOF anyelement LANGUAGE plpgsql STABLE AS %L',
            'find ' || key.label, arrays,
            'BEGIN RETURN QUERY EXECUTE pg_catalog.concat(''TABLE '', pg_catalog.pg_typeof($1)); END');
        EXECUTE format(
            'CREATE FUNCTION millrace_region.%I(anyelement, int, %s) RETURNS text[] LANGUAGE plpgsql STABLE AS %L',
            'pin ' || key.label, arrays, 'BEGIN
                PERFORM millrace_region.require_regional(typrelid) FROM pg_catalog.pg_type WHERE oid = pg_catalog.pg_typeof($1);
                RETURN millrace_region.within_slots(millrace_region.regions(), $2);
            END');
    END IF;
END $$;

-- The numbered keys in a function's arrays, which are its parameters from the given one on.
CREATE OR REPLACE FUNCTION millrace_region.keys_in_arrays(key millrace_region.keys, first int) RETURNS text
LANGUAGE sql AS $$
    SELECT format(
        $sql$(SELECT coalesce(jsonb_object_agg(n, texts), '{}') FROM (
            SELECT row_number() OVER () AS n, ARRAY[%s] AS texts FROM (
                SELECT DISTINCT %s FROM unnest(%s) given (%s) WHERE num_nulls(%4$s) = 0 ORDER BY %s) once) numbered)$sql$,
        millrace_region.each_column(key, 'concat(k%1$s) COLLATE "C"', ', '),
        millrace_region.each_column(key, 'k%1$s%4$s AS k%1$s', ', '),
        (SELECT string_agg('$' || first + n - 1, ', ' ORDER BY n) FROM generate_subscripts(key.expressions, 1) n),
        millrace_region.each_column(key, 'k%1$s', ', '),
        millrace_region.each_column(key, '%1$s', ', '))
$$;

CREATE OR REPLACE FUNCTION millrace_region.make_finders(shared millrace_region.tables, key millrace_region.keys) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    arrays text := millrace_region.each_column(key, '%3$s[]', ', ');
    parameters text := millrace_region.each_column(key, 'keys_%1$s %3$s[]', ', ');
    arguments text := millrace_region.each_column(key, 'keys_%1$s', ', ');
    abroad text := quote_ident('abroad ' || key.label);
BEGIN
    PERFORM millrace_region.make_function(
        shared.id, format('%s(%s) RETURNS SETOF %s', abroad, arrays, shared.parent),
        'STABLE SECURITY DEFINER ' || {entry_literal}, format(
            'BEGIN RETURN QUERY SELECT (found).* FROM (
                SELECT written::%s FROM millrace_region.find_abroad(%s, %L, %s) written OFFSET 0) parsed (found); END',
            shared.parent, shared.id, key.name, millrace_region.keys_in_arrays(key, 1)));
    -- A local hit ends here, so this runs as the caller and sets nothing. One key has a statement of its own because
    -- Postgres would plan the one for many keys at every call. A NULL in place of an array stands for every key.
    EXECUTE format(
        'CREATE FUNCTION millrace_region.%I(%s, %s) RETURNS SETOF %2$s LANGUAGE plpgsql STABLE ROWS 10 AS %4$L',
        'find ' || key.label, shared.parent, parameters, format($body$
        #variable_conflict use_variable
        DECLARE
            hits bigint;
        BEGIN
            IF pg_catalog.num_nulls(%8$s) > 0 OR NOT pg_catalog.has_table_privilege(%1$L::pg_catalog.regclass, 'SELECT') THEN
                RETURN QUERY TABLE %2$s;
                RETURN;
            ELSIF pg_catalog.cardinality(keys_1) = 1 AND %3$s THEN
                RETURN QUERY SELECT t.* FROM %1$s t WHERE %4$s;
            ELSE
                RETURN QUERY SELECT t.* FROM %1$s t WHERE %5$s;
            END IF;
            GET DIAGNOSTICS hits = ROW_COUNT;
            IF hits < pg_catalog.cardinality(keys_1) THEN
                RETURN QUERY SELECT * FROM %6$I.%7$s(%8$s);
            END IF;
        END$body$,
        shared.stored, shared.parent,
        millrace_region.each_column(key, 'pg_catalog.num_nulls(keys_%1$s[1]) = 0', ' AND '),
        millrace_region.each_column(key, 't.%2$s%4$s %5$s keys_%1$s[1]', ' AND '),
        CASE cardinality(key.columns)
            WHEN 1 THEN millrace_region.each_column(key, 't.%2$s%4$s %5$s ANY (keys_1)', '')
            ELSE format('EXISTS (SELECT FROM unnest(%s) k (%s) WHERE %s)',
                arguments, millrace_region.each_column(key, 'k%1$s', ', '),
                millrace_region.each_column(key, 't.%2$s%4$s %5$s k.k%1$s', ' AND ')) END,
        millrace_region.schema_of(shared.id), abroad, arguments));
    EXECUTE format(
        'CREATE FUNCTION millrace_region.%I(%s, int, %s) RETURNS text[] LANGUAGE plpgsql STABLE SECURITY DEFINER %s AS %L',
        'pin ' || key.label, shared.parent, parameters, {entry_literal}, format(
            'BEGIN RETURN CASE WHEN num_nulls(%s) > 0 THEN millrace_region.within_slots(millrace_region.regions(), $2)
                ELSE millrace_region.pin(%s, %L, $2, %s) END; END',
            arguments, shared.id, key.name, millrace_region.keys_in_arrays(key, 3)));
END $$;
