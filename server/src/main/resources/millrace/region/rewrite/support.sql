-- Functions that rewritten statements call, with the client's privileges.

-- Converts keys whose type the rewriter could not know to the type of the array that a search takes. It gives NULL,
-- which makes the search read the whole table, if there are more than `most`, or if a row might equal a key and yet
-- differ from its conversion.
CREATE OR REPLACE FUNCTION millrace_region.fit(model anyarray, keys anycompatiblearray, most int DEFAULT NULL)
RETURNS anyarray LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    given oid := pg_catalog.pg_typeof(keys);
    wanted oid := pg_catalog.pg_typeof(model);
BEGIN
    IF coalesce(pg_catalog.cardinality(keys), 0) = 0 THEN
        RETURN '{}';
    ELSIF pg_catalog.cardinality(keys) > most THEN
        RETURN NULL;
    ELSIF pg_catalog.array_ndims(keys) > 1 OR pg_catalog.array_lower(keys, 1) <> 1 THEN
        keys := ARRAY(SELECT pg_catalog.unnest(keys));
    END IF;
    IF wanted = 'bigint[]'::regtype AND given IN ('smallint[]'::regtype, 'int[]'::regtype, 'bigint[]'::regtype)
        OR given = wanted AND wanted = 'uuid[]'::regtype
    THEN
        RETURN keys;
    END IF;
    IF given <> wanted THEN
        SELECT base.typarray INTO given
        FROM pg_catalog.pg_type element
        JOIN pg_catalog.pg_type base ON base.oid = coalesce(nullif(element.typbasetype, 0), element.oid)
        WHERE element.oid = (SELECT typelem FROM pg_catalog.pg_type WHERE oid = given);
    END IF;
    IF given = 'numeric[]'::regtype AND wanted = 'bigint[]'::regtype THEN
        RETURN ARRAY(
            SELECT CASE WHEN key BETWEEN -9223372036854775808 AND 9223372036854775807 THEN key::bigint END
            FROM pg_catalog.unnest(keys) key);
    ELSIF given IN ('smallint[]'::regtype, 'int[]'::regtype, 'bigint[]'::regtype) THEN
        RETURN CASE WHEN given = wanted OR wanted IN ('bigint[]'::regtype, 'numeric[]'::regtype) THEN keys END;
    ELSIF given = wanted OR (given, wanted) = ('varchar[]'::regtype, 'text[]'::regtype) THEN
        IF (SELECT typcollation <> 0 FROM pg_catalog.pg_type WHERE oid = given) THEN
            IF pg_catalog.pg_collation_for(keys) <> '"default"' THEN
                RETURN (
                    SELECT keys FROM pg_catalog.pg_collation
                    WHERE oid = pg_catalog.pg_collation_for(keys)::regcollation AND collisdeterministic);
            END IF;
        END IF;
        RETURN keys;
    END IF;
    RETURN NULL;
END $$;

-- Which of some rows an insert that skips conflicts would take, in order. `rivals` has a row for each and a column for
-- each unique key: the least ordinal among the rows that have the same value of that key.
CREATE OR REPLACE FUNCTION millrace_region.first_comers(ordinals bigint[], rivals bigint[]) RETURNS SETOF bigint
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width int := array_length(rivals, 2);
    taken boolean[] := array_fill(false, ARRAY[ordinals[cardinality(ordinals)]::int, width]);
BEGIN
    <<candidates>>
    FOR i IN 1 .. cardinality(ordinals) LOOP
        FOR k IN 1 .. width LOOP
            CONTINUE candidates WHEN taken[rivals[i][k]][k];
        END LOOP;
        FOR k IN 1 .. width LOOP
            taken[rivals[i][k]][k] := true;
        END LOOP;
        RETURN NEXT ordinals[i];
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.require_distinct(repeated boolean) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF repeated THEN
        RAISE cardinality_violation USING
            MESSAGE = 'ON CONFLICT DO UPDATE command cannot affect row a second time',
            HINT = 'Ensure that no rows proposed for insertion within the same command have duplicate constrained values.';
    END IF;
    RETURN true;
END $$;

-- The rewriter cannot see the search path, so an upsert checks that its name means the table it was lowered for.
CREATE OR REPLACE FUNCTION millrace_region.require_table(named regclass, meant regclass) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF named <> meant THEN
        RAISE feature_not_supported USING
            MESSAGE = pg_catalog.format('ON CONFLICT cannot tell this table from the regional table %s', meant),
            HINT = 'Write the name of its schema too.';
    END IF;
    RETURN true;
END $$;

-- The same for a statement that is right for any regional table. It claims to be immutable so that it runs when the
-- statement is planned, and leaves nothing behind that another region could not run.
CREATE OR REPLACE FUNCTION millrace_region.require_regional(named regclass) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM millrace_region.tables WHERE parent = named AND regional) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('this statement cannot tell %s from the regional table of the same name', named),
            HINT = 'Write the name of its schema too, which is pg_temp for a temporary table.';
    END IF;
    RETURN true;
END $$;
