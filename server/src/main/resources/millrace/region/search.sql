-- Locality-optimized search: what the generated "find" and "pin" functions do once they have a key that they lack.
--
-- Regions are read at different moments, so a moving row can be missed in both. A region that lacks a key therefore
-- gives its ledger rows for it, from the same snapshot. A miss is true only if every 'out' that was seen has its 'in'.

CREATE OR REPLACE FUNCTION millrace_region.search_request(kind text, searched int, key_name text) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN jsonb_build_object(
        'question', jsonb_build_object('kind', kind, 'table', searched, 'name', key_name, 'role', millrace_region.caller()),
        'searched', searched,
        'hinted', (SELECT columns FROM millrace_region.keys WHERE table_id = searched AND name = key_name));
END $$;

-- Adds to the replies of one search those of further searches, until no key's absence is in doubt or a rival is met.
CREATE OR REPLACE FUNCTION millrace_region.chase(request jsonb, keys jsonb, first_replies jsonb[]) RETURNS jsonb[]
LANGUAGE plpgsql AS $$
DECLARE
    replies jsonb[] := first_replies;
    latest jsonb[] := first_replies;
    doubtful text[];
    deadline timestamptz;
    pause float8 := 0.002;
BEGIN
    LOOP
        doubtful := ARRAY(
            SELECT reply ->> 'n' FROM unnest(latest) reply WHERE reply ? 'move'
            GROUP BY reply ->> 'n', reply ->> 'move' HAVING bool_and(reply ->> 'side' = 'out')
            EXCEPT SELECT unnest(millrace_region.found_in(latest)));
        EXIT WHEN cardinality(doubtful) = 0 OR EXISTS (SELECT FROM unnest(latest) reply WHERE reply ? 'busy');
        deadline := coalesce(deadline, clock_timestamp() + (SELECT timeout_ms FROM millrace_region.node) * interval '1 ms');
        IF clock_timestamp() > deadline THEN
            RAISE serialization_failure USING
                MESSAGE = 'a row is between regions: it has left one, and the other has yet to commit it',
                HINT = 'Try again.';
        END IF;
        PERFORM pg_sleep(pause);
        pause := least(pause * 2, 0.2);
        latest := millrace_region.look_around(ARRAY[
            request || jsonb_build_object('keys', millrace_region.some_keys(keys, doubtful, true))]);
        replies := replies || latest;
    END LOOP;
    RETURN replies;
END $$;

-- The rows, as text, whose keys this region lacks under the statement's snapshot.
CREATE OR REPLACE FUNCTION millrace_region.find_abroad(searched int, key_name text, keys jsonb) RETURNS SETOF text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    request jsonb := millrace_region.search_request('row', searched, key_name);
    replies jsonb[];
    missing jsonb;
BEGIN
    PERFORM millrace_region.require_access(request -> 'question');
    replies := ARRAY(SELECT millrace_region.read(request -> 'question', keys));
    missing := millrace_region.some_keys(keys, millrace_region.found_in(replies), false);
    IF missing <> '{}' THEN
        replies := ARRAY(SELECT reply FROM unnest(replies) reply WHERE reply ? 'move') || millrace_region.look_around(
            ARRAY[request || jsonb_build_object('keys', missing, 'except', millrace_region.here())]);
        -- A row that is moving can be in two regions for a moment.
        RETURN QUERY SELECT DISTINCT ON ((reply ->> 'n')::int) reply ->> 'row'
        FROM unnest(millrace_region.chase(request, missing, replies)) reply WHERE reply ? 'found';
    END IF;
END $$;

-- Locks the rows with these keys, so that they stay where they are, and gives their regions.
CREATE OR REPLACE FUNCTION millrace_region.pin(searched int, key_name text, slots int, keys jsonb) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    request jsonb := millrace_region.search_request('lock', searched, key_name);
    replies jsonb[] := millrace_region.chase(
        request, keys, millrace_region.look_around(ARRAY[request || jsonb_build_object('keys', keys)]));
BEGIN
    -- The statement reads other regions after this, but this region with the snapshot that it has already.
    IF EXISTS (
        SELECT FROM unnest(replies) reply
        WHERE reply ->> 'side' = 'in' AND reply ->> 'region' = millrace_region.here()
            AND NOT EXISTS (SELECT FROM millrace_region.moves WHERE id = (reply ->> 'move')::uuid))
    THEN
        RAISE serialization_failure USING
            MESSAGE = 'a row moved to this region while the statement ran', HINT = 'Try again.';
    END IF;
    RETURN millrace_region.within_slots(
        ARRAY(SELECT DISTINCT reply ->> 'region' FROM unnest(replies) reply WHERE reply ? 'found'), slots);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.within_slots(regions text[], slots int) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF pg_catalog.cardinality(regions) > slots THEN
        RAISE serialization_failure USING
            MESSAGE = 'the regions or keys of a table changed after the statement was prepared', HINT = 'Try again.';
    END IF;
    RETURN regions;
END $$;
