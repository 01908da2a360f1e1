-- Re-homing. An UPDATE changes the row in place and notes where it should go. When the statement ends, the row is
-- deleted there and inserted at its destination, with a ledger row at each end. Both run in the replica role, so that
-- users' triggers see one update, and Millrace's can tell a move from a delete.

CREATE OR REPLACE FUNCTION millrace_region.move_to(region text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN '>' || region;

CREATE OR REPLACE FUNCTION millrace_region.note_move(moved int, wanted text, place tid, before text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    destination text := substr(wanted, 2);
BEGIN
    IF NOT starts_with(wanted, millrace_region.move_to('')) THEN
        RAISE feature_not_supported USING
            MESSAGE = 'only an UPDATE sent to Millrace''s SQL port can set a row''s region directly',
            HINT = 'Elsewhere, set it to millrace_region.move_to(region).';
    ELSIF destination <> ALL (millrace_region.regions()) THEN
        RAISE check_violation USING
            MESSAGE = format('there is no region "%s"', destination),
            DETAIL = format('The regions are %s.', array_to_string(millrace_region.regions(), ', '));
    ELSIF destination <> millrace_region.here() THEN
        INSERT INTO millrace_region.pending (kind, table_id, name, key)
        VALUES ('move', moved, destination, ARRAY[place::text, before]);
    END IF;
END $$;

-- Deletes the rows that were noted, and gives what arrive() needs for each.
CREATE OR REPLACE FUNCTION millrace_region.depart() RETURNS SETOF jsonb
LANGUAGE plpgsql SET session_replication_role = replica AS $$
DECLARE
    noted record;
    after text;
    move jsonb;
BEGIN
    FOR noted IN
        SELECT table_id, stored, name AS destination, key[1]::tid AS place, key[2] AS before
        FROM millrace_region.notes() JOIN millrace_region.tables ON id = table_id WHERE kind = 'move'
    LOOP
        PERFORM set_config('millrace.destination', noted.destination, true);
        -- If its place is unchanged, a user's trigger skipped the update.
        EXECUTE format('DELETE FROM %s t WHERE ctid = $1 AND ctid <> $2 RETURNING (t.*)::text', noted.stored)
        INTO after USING currtid2(noted.stored::text, noted.place), noted.place;
        CONTINUE WHEN after IS NULL;
        move := jsonb_build_object(
            'kind', 'move', 'id', gen_random_uuid(), 'table', noted.table_id, 'region', millrace_region.here(),
            'destination', noted.destination, 'before', noted.before, 'after', after);
        EXECUTE format('SELECT %I.record_move($1)', millrace_region.schema_of(noted.table_id)) USING move;
        RETURN NEXT move;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.arrive(moves jsonb) RETURNS jsonb
LANGUAGE plpgsql {entry} SET session_replication_role = replica AS $$
DECLARE
    move jsonb;
    before text := current_setting('lock_timeout');
    patience text := (SELECT timeout_ms FROM millrace_region.node);
BEGIN
    FOR move IN SELECT jsonb_array_elements(moves) LOOP
        -- A rival for the key here may be waiting for the claim at the source, by the rule of look().
        PERFORM set_config(
            'lock_timeout', CASE WHEN (move ->> 'region') COLLATE "C" < millrace_region.here() THEN patience ELSE '50' END, true);
        EXECUTE format('SELECT %I.record_move($1)', millrace_region.schema_of((move ->> 'table')::int)) USING move;
    END LOOP;
    PERFORM set_config('lock_timeout', before, true);
    RETURN NULL;
EXCEPTION WHEN lock_not_available THEN
    RAISE serialization_failure USING
        MESSAGE = format('a transaction in region %s is writing a key of a row that is moving there', millrace_region.here()),
        HINT = 'Try again.';
END $$;
