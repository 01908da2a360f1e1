-- Looking for keys, here and in other regions.
--
-- Keys travel as {"<number>": ["<text of a value>", ...]}. A question names a probe by kind, table and name. Each reply
-- has the question's batch, this region, a key's number n, and one of: "found", with "row" if it was asked for; "move"
-- and "side", for a row of the ledger; or "busy", with no n, if a rival holds a claim.

-- Runs the probe's query under the caller's snapshot.
CREATE OR REPLACE FUNCTION millrace_region.read(question jsonb, keys jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT reply || $2 FROM (%s) replies (reply)', (millrace_region.probe_of(question)).query)
    USING keys, jsonb_build_object('batch', question -> 'batch', 'region', millrace_region.here());
END $$;

CREATE OR REPLACE FUNCTION millrace_region.probe_of(question jsonb) RETURNS millrace_region.probes
LANGUAGE plpgsql STABLE AS $$
DECLARE
    probe millrace_region.probes;
BEGIN
    SELECT * INTO probe FROM millrace_region.probes
    WHERE table_id = (question ->> 'table')::int AND name = question ->> 'name' AND kind = question ->> 'kind';
    IF NOT FOUND THEN
        RAISE serialization_failure USING
            MESSAGE = format('the schema of region %s is changing', millrace_region.here());
    END IF;
    RETURN probe;
END $$;

-- Reads with a new snapshot, after the claims of rivals have gone if the question says whose row it is for ("from").
CREATE OR REPLACE FUNCTION millrace_region.look(question jsonb, keys jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql {entry} AS $$
DECLARE
    probe millrace_region.probes := millrace_region.probe_of(question);
    here text := millrace_region.here();
    claims bigint[];
    replies jsonb[];
BEGIN
    IF question ? 'role' THEN
        PERFORM millrace_region.require_access(question);
    END IF;
    IF probe.kind = 'lock' THEN
        -- The ledger must come from a snapshot in which the missing rows are missing, and that is a later one.
        LOOP
            EXECUTE probe.claims INTO claims USING keys;
            replies := ARRAY(SELECT millrace_region.read(question, keys));
            EXIT WHEN NOT EXISTS (
                SELECT (reply ->> 'n')::bigint FROM unnest(replies) reply WHERE reply ? 'found'
                EXCEPT SELECT unnest(claims));
        END LOOP;
        RETURN QUERY SELECT unnest(replies);
        RETURN;
    END IF;
    IF question ? 'from' THEN
        EXECUTE probe.claims INTO claims USING keys;
        -- Rivals in two regions never both wait.
        IF NOT millrace_region.await_claims(
            claims, probe.bulk_claim, probe.kind = 'child', (question ->> 'from') COLLATE "C" <= here)
        THEN
            RETURN NEXT jsonb_build_object('batch', question -> 'batch', 'region', here, 'busy', true);
            RETURN;
        END IF;
    END IF;
    RETURN QUERY SELECT millrace_region.read(question, keys);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.require_access(question jsonb) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    role name := question ->> 'role';
    parent regclass := (SELECT parent FROM millrace_region.tables WHERE id = (question ->> 'table')::int);
BEGIN
    IF NOT (CASE question ->> 'kind'
        WHEN 'row' THEN has_table_privilege(role, parent, 'SELECT')
        ELSE has_any_column_privilege(role, parent, 'UPDATE') OR has_table_privilege(role, parent, 'DELETE') END)
        OR NOT has_schema_privilege(role, (SELECT relnamespace FROM pg_class WHERE oid = parent), 'USAGE')
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'permission denied for table ' || (SELECT relname FROM pg_class WHERE oid = parent);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.found_in(replies jsonb[]) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT reply ->> 'n' FROM unnest(replies) reply WHERE reply ? 'found')
$$;

-- The keys with these numbers, or the others. jsonb's own operator takes quadratic time.
CREATE OR REPLACE FUNCTION millrace_region.some_keys(keys jsonb, numbers text[], are_kept boolean) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    listed jsonb := jsonb_object(numbers, numbers);
BEGIN
    RETURN coalesce((SELECT jsonb_object_agg(key, value) FROM jsonb_each(keys) WHERE listed ? key = are_kept), '{}');
END $$;

-- Puts questions to regions: to this one first, then to the others in one round trip. Each request has
--   question, keys
--   searched     the table that is looked in; its occupied regions are asked, less "except"
--   regions      to ask these instead
--   hinted       the key's columns, if one region that has a key is enough
CREATE OR REPLACE FUNCTION millrace_region.look_around(requests jsonb[]) RETURNS jsonb[]
LANGUAGE plpgsql AS $$
DECLARE
    here text := millrace_region.here();
    request jsonb;
    keys jsonb;
    regions text[];
    local jsonb[];
    replies jsonb[] := '{}';
    remote jsonb[] := '{}';
BEGIN
    FOREACH request IN ARRAY requests LOOP
        keys := request -> 'keys';
        regions := CASE WHEN request ? 'regions'
            THEN ARRAY(SELECT jsonb_array_elements_text(request -> 'regions'))
            ELSE array_remove(millrace_region.homes((request ->> 'searched')::int), request ->> 'except') END;
        IF here = ANY (regions) THEN
            local := ARRAY(SELECT millrace_region.look(request -> 'question', keys));
            replies := replies || local;
            IF request ? 'hinted' THEN
                keys := millrace_region.some_keys(keys, millrace_region.found_in(local), false);
            END IF;
        END IF;
        IF keys <> '{}' THEN
            remote := remote || (request || jsonb_build_object(
                'question', request ->> 'question',
                'kind', request -> 'question' -> 'kind',
                'keys', keys,
                'regions', array_remove(regions, here),
                'skipped', (
                    SELECT count(*) FROM millrace_region.members, millrace_region.tables
                    WHERE id = (request ->> 'searched')::int AND regional AND NOT request ? 'regions'
                        AND name <> ALL (regions || here || coalesce(request ->> 'except', here)))));
        END IF;
    END LOOP;
    IF cardinality(remote) = 0 THEN
        RETURN replies;
    END IF;
    PERFORM millrace_region.require_read_committed();
    -- The relay keeps the metrics, so it is called even if all other regions are empty.
    RETURN replies || millrace_region.ask(jsonb_build_object('operation', 'look', 'requests', remote));
END $$;
