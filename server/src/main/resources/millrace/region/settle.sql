-- The end of a statement that wrote to a shared table, in the client's region: gather what the row triggers of every
-- region have noted, finish moves, run the actions of foreign keys, and verify the rest.
--
-- A batch has a kind, a table, a name, the region whose rows were written, and numbered keys:
--   unique      new keys of the index
--   reference   keys that rows of the child now refer to
--   deleted     keys that the parent has lost
--   updated     likewise, with "new_keys"

-- What this transaction has noted in this region since it was last drained. Deleting notes instead would leave a long
-- transaction to step over all its dead ones at every statement.
CREATE OR REPLACE FUNCTION millrace_region.notes() RETURNS SETOF millrace_region.pending
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    own xid8 := pg_current_xact_id_if_assigned();
    drained bigint := (
        SELECT place FROM millrace_region.pending WHERE xact = own AND kind = 'drained' ORDER BY place DESC LIMIT 1);
BEGIN
    RETURN QUERY SELECT * FROM millrace_region.pending WHERE xact = own AND place > coalesce(drained, 0) AND kind <> 'held';
END $$;

-- Takes those notes, as batches.
CREATE OR REPLACE FUNCTION millrace_region.drain() RETURNS SETOF jsonb
LANGUAGE plpgsql {entry} AS $$
DECLARE
    has_moves boolean := (SELECT bool_or(kind = 'move') FROM millrace_region.notes());
BEGIN
    IF has_moves IS NULL THEN
        RETURN;
    ELSIF has_moves THEN
        RETURN QUERY SELECT millrace_region.depart();
    END IF;
    RETURN QUERY
        WITH taken AS (SELECT DISTINCT kind, table_id, name, key, new_key FROM millrace_region.notes() WHERE kind <> 'move'),
        numbered AS (SELECT *, row_number() OVER () AS n FROM taken WHERE kind <> 'inserted')
        SELECT jsonb_build_object('kind', 'closed', 'table', table_id, 'region', millrace_region.here())
        FROM (SELECT DISTINCT table_id FROM taken WHERE kind IN ('inserted', 'unique') OFFSET 0) filled
        WHERE NOT millrace_region.hold_gate(table_id)
        UNION ALL
        SELECT jsonb_build_object(
            'kind', kind, 'table', table_id, 'name', name, 'region', millrace_region.here(),
            'keys', jsonb_object_agg(n, key),
            'new_keys', jsonb_object_agg(n, new_key) FILTER (WHERE kind = 'updated'))
        FROM numbered GROUP BY kind, table_id, name;
    INSERT INTO millrace_region.pending (kind, key) VALUES ('drained', '{}');
END $$;

-- Joins the batches that differ only in their keys. A write that goes to another region row by row has one for each row.
CREATE OR REPLACE FUNCTION millrace_region.merged(batches jsonb[]) RETURNS jsonb[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF cardinality(batches) < 2
        OR cardinality(batches) = (SELECT count(DISTINCT batch - '{keys, new_keys}'::text[]) FROM unnest(batches) batch)
    THEN
        RETURN batches;
    END IF;
    RETURN ARRAY(
        WITH parts AS MATERIALIZED (
            SELECT place, batch - '{keys, new_keys}'::text[] AS head, batch -> 'keys' AS keys, batch -> 'new_keys' AS new_keys
            FROM unnest(batches) WITH ORDINALITY AS b (batch, place)),
        pairs AS MATERIALIZED (SELECT place, head, key, value AS old_key, new_keys -> key AS new_key FROM parts, jsonb_each(keys)),
        numbered AS (SELECT *, row_number() OVER (ORDER BY place, key::int) AS n FROM pairs)
        SELECT head || jsonb_build_object(
            'keys', jsonb_object_agg(n, old_key),
            'new_keys', jsonb_object_agg(n, new_key) FILTER (WHERE new_key IS NOT NULL))
        FROM numbered GROUP BY head ORDER BY min(place));
END $$;

-- Gives the batches of every region, after it has opened the regions that they need and finished their moves. Given a
-- table, it leaves those that came of writing other regional tables abroad.
CREATE OR REPLACE FUNCTION millrace_region.gather(only_table int) RETURNS jsonb[]
LANGUAGE plpgsql {entry} AS $$
DECLARE
    batch jsonb;
    batches jsonb[] := '{}';
    moves jsonb[];
BEGIN
    LOOP
        moves := '{}';
        FOREACH batch IN ARRAY ARRAY(SELECT millrace_region.drain())
            || millrace_region.ask(jsonb_build_object('operation', 'drain', 'table', only_table))
        LOOP
            PERFORM millrace_region.require_read_committed();
            IF batch ? 'decision' THEN
                PERFORM millrace_region.decide(batch ->> 'decision');
            ELSIF batch ->> 'kind' = 'closed' THEN
                PERFORM millrace_region.ask(batch || '{"operation": "open"}');
            ELSIF batch ->> 'kind' = 'move' THEN
                moves := moves || batch;
            ELSE
                batches := batches || batch;
            END IF;
        END LOOP;
        EXIT WHEN cardinality(moves) = 0;
        PERFORM millrace_region.tell('arrive', jsonb_object_agg(destination, rows))
        FROM (SELECT move ->> 'destination', jsonb_agg(move) FROM unnest(moves) move GROUP BY 1) grouped (destination, rows);
    END LOOP;
    RETURN millrace_region.merged(batches);
END $$;

-- Some work must be settled as a whole, so it takes a hold, and the statements within it leave their notes to its
-- settle(). The actions of foreign keys do, which gives Postgres's order: all actions first, then all checks. So does an
-- UPDATE that can move rows or change referenced keys, or its triggers' statements would act on half of it.
CREATE OR REPLACE FUNCTION millrace_region.holder() RETURNS text
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN (
        SELECT name FROM millrace_region.pending
        WHERE xact = pg_current_xact_id_if_assigned() AND kind = 'held' ORDER BY place DESC LIMIT 1);
END $$;

-- Null ends the hold.
CREATE OR REPLACE FUNCTION millrace_region.set_holder(holder text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO millrace_region.pending (kind, name, key) VALUES ('held', holder, '{}');
END $$;

-- What a statement's triggers, before it and after, know it by.
CREATE OR REPLACE FUNCTION millrace_region.statement_name(operation text, relation oid) RETURNS text
LANGUAGE sql STABLE RETURN concat_ws(' ', operation, relation, pg_trigger_depth());

CREATE OR REPLACE FUNCTION millrace_region.hold() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT millrace_region.on_leg() AND millrace_region.holder() IS NULL THEN
        PERFORM millrace_region.set_holder(millrace_region.statement_name(TG_OP, TG_RELID));
    END IF;
    RETURN NULL;
END $$;

-- Whether it falls to the statement that is ending to settle. If so, its hold is over. A trigger's statement settles only
-- its own table, since the statement that fired it may have written some regions and not yet the others.
CREATE OR REPLACE FUNCTION millrace_region.begin_settling(operation text, relation oid, OUT is_due boolean, OUT only_table int)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holder text;
BEGIN
    is_due := NOT millrace_region.on_leg();
    holder := CASE WHEN is_due THEN millrace_region.holder() END;
    IF holder = millrace_region.statement_name(operation, relation) THEN
        PERFORM millrace_region.set_holder(NULL);
    ELSIF holder IS NOT NULL THEN
        is_due := false;
    ELSIF is_due AND pg_trigger_depth() > 1 THEN
        only_table := (SELECT id FROM millrace_region.tables WHERE parent = relation);
    END IF;
END $$;

-- It keeps the client's settings for the sake of users' triggers, so it must qualify every name and use no operator.
CREATE OR REPLACE FUNCTION millrace_region.settle() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    checks pg_catalog.jsonb[];
    turn pg_catalog.record := millrace_region.begin_settling(TG_OP, TG_RELID);
    step pg_catalog.record;
    action pg_catalog.jsonb;
BEGIN
    IF NOT turn.is_due THEN
        RETURN NULL;
    END IF;
    LOOP
        SELECT * INTO step FROM millrace_region.split_actions(millrace_region.gather(turn.only_table));
        checks := pg_catalog.array_cat(checks, step.checks);
        EXIT WHEN step.actions IS NULL;
        PERFORM millrace_region.set_holder('actions');
        turn.only_table := NULL;
        FOREACH action IN ARRAY step.actions LOOP
            EXECUTE pg_catalog.jsonb_object_field_text(action, 'call') USING action;
        END LOOP;
        PERFORM millrace_region.set_holder(NULL);
    END LOOP;
    IF checks IS NOT NULL THEN
        PERFORM millrace_region.verify_or_postpone(checks);
    END IF;
    RETURN NULL;
END $$;

-- For a leg whose deferred triggers have run, when it is too late to settle what they wrote.
CREATE OR REPLACE FUNCTION millrace_region.require_settled() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM millrace_region.drain() batch WHERE batch ->> 'kind' <> 'fresh') THEN
        RAISE feature_not_supported USING
            MESSAGE = format(
                'a deferred trigger cannot write keys of a shared table in region %s, which is not the client''s',
                millrace_region.here()),
            HINT = 'Make the trigger immediate.';
    END IF;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.refuse_direct_write() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT millrace_region.on_leg() THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot write directly to a partition of the regional table "%s"', TG_TABLE_NAME),
            HINT = format('Write to %s.', pg_partition_root(TG_RELID));
    END IF;
    RETURN NULL;
END $$;

-- Like Postgres, it lets a referenced table be truncated only together with the tables that refer to it.
CREATE OR REPLACE FUNCTION millrace_region.check_truncate() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER {entry} AS $$
DECLARE
    referrer regclass;
    is_truncated boolean;
BEGIN
    FOR referrer IN
        SELECT c.parent FROM millrace_region.foreign_keys f
        JOIN millrace_region.tables p ON p.id = f.parent JOIN millrace_region.tables c ON c.id = f.child
        WHERE p.parent = TG_RELID AND NOT millrace_region.on_leg()
    LOOP
        EXECUTE format('SELECT NOT EXISTS (SELECT FROM %s)', referrer) INTO is_truncated;
        IF NOT is_truncated OR NOT EXISTS (
            SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND relation = referrer AND mode = 'AccessExclusiveLock')
        THEN
            RAISE feature_not_supported USING
                MESSAGE = 'cannot truncate a table referenced in a foreign key constraint',
                DETAIL = format('Table %s references %s.', referrer, TG_RELID::regclass),
                HINT = format('Name table %s in the same TRUNCATE.', referrer);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- Whoever may execute a trigger function may attach it to a table of their own.
REVOKE ALL ON FUNCTION
    millrace_region.hold, millrace_region.settle, millrace_region.check_truncate, millrace_region.verify_postponed FROM PUBLIC;
