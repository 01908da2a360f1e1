-- Unique and foreign keys across regions: probing for what settle() has gathered, and raising Postgres's errors.

-- The foreign key of a batch, with the action that applies to it. Null for a unique key.
CREATE OR REPLACE FUNCTION millrace_region.foreign_key_of(batch jsonb, OUT key millrace_region.foreign_keys, OUT action "char")
LANGUAGE plpgsql STABLE AS $$
BEGIN
    key := (
        SELECT f FROM millrace_region.foreign_keys f
        WHERE child = (batch ->> 'table')::int AND name = batch ->> 'name' AND batch ->> 'kind' <> 'unique');
    action := CASE batch ->> 'kind' WHEN 'deleted' THEN key.on_delete WHEN 'updated' THEN key.on_update END;
END $$;

-- The request for look_around() that seeks a batch's keys among the rows of one kind.
CREATE OR REPLACE FUNCTION millrace_region.seeking(kind text, batch jsonb, number int, tests_claims boolean) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    question jsonb := jsonb_build_object('kind', kind, 'table', batch -> 'table', 'name', batch -> 'name', 'batch', number)
        || CASE WHEN tests_claims THEN jsonb_build_object('from', batch -> 'region') ELSE '{}' END;
    key millrace_region.foreign_keys;
BEGIN
    IF kind = 'parent' THEN
        key := (millrace_region.foreign_key_of(batch)).key;
        RETURN jsonb_build_object(
            'question', question, 'keys', batch -> 'keys', 'searched', key.parent, 'hinted', key.parent_columns);
    END IF;
    RETURN jsonb_build_object(
        'question', question, 'keys', batch -> 'keys', 'searched', batch -> 'table',
        'except', CASE kind WHEN 'unique' THEN batch -> 'region' END);
END $$;

-- Probes for every batch in one round trip, and gives each with only the keys that may be at fault: those that another
-- region has too, those that have no parent, or those that have children. "busy" names a region where a rival is at work.
CREATE OR REPLACE FUNCTION millrace_region.suspects(batches jsonb[]) RETURNS SETOF jsonb
LANGUAGE plpgsql AS $$
DECLARE
    requests jsonb[] := ARRAY(
        SELECT millrace_region.seeking(
            CASE batch ->> 'kind' WHEN 'unique' THEN 'unique' WHEN 'reference' THEN 'parent' ELSE 'child' END,
            batch, number::int, true)
        FROM unnest(batches) WITH ORDINALITY AS b (batch, number));
    replies jsonb[] := millrace_region.look_around(requests);
    own jsonb[];
    keys jsonb;
    busy text;
    is_reference boolean;
BEGIN
    FOR number IN 1 .. cardinality(batches) LOOP
        own := ARRAY(SELECT reply FROM unnest(replies) reply WHERE (reply ->> 'batch')::int = number);
        is_reference := batches[number] ->> 'kind' = 'reference';
        CONTINUE WHEN cardinality(own) = 0 AND NOT is_reference;
        IF is_reference THEN
            own := millrace_region.chase(requests[number], batches[number] -> 'keys', own);
        END IF;
        keys := millrace_region.some_keys(batches[number] -> 'keys', millrace_region.found_in(own), NOT is_reference);
        busy := (SELECT min(reply ->> 'region') FROM unnest(own) reply WHERE reply ? 'busy');
        IF keys <> '{}' OR (busy IS NOT NULL AND NOT is_reference) THEN
            RETURN NEXT batches[number] || jsonb_build_object('keys', keys, 'busy', busy);
        END IF;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.yield_if_busy(suspect jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF suspect ->> 'busy' IS NOT NULL THEN
        RAISE serialization_failure USING
            MESSAGE = format(
                'a transaction in region %s is writing a key of constraint "%s" too', suspect ->> 'busy', suspect ->> 'name'),
            HINT = 'Try again.';
    END IF;
END $$;

-- Parts the batches that call for a foreign key's action from those that only need checking. Either is null if empty.
CREATE OR REPLACE FUNCTION millrace_region.split_actions(batches jsonb[], OUT checks jsonb[], OUT actions jsonb[])
LANGUAGE plpgsql {entry} AS $$
DECLARE
    batch jsonb;
    acting jsonb[];
BEGIN
    FOREACH batch IN ARRAY batches LOOP
        IF batch ->> 'kind' IN ('deleted', 'updated') AND (millrace_region.foreign_key_of(batch)).action IN ('c', 'n', 'd') THEN
            acting := acting || batch;
        ELSE
            checks := checks || batch;
        END IF;
    END LOOP;
    IF acting IS NULL THEN
        RETURN;
    END IF;
    -- Once the claims on these keys have gone, every child that there will be can be seen.
    FOR batch IN SELECT millrace_region.suspects(acting) LOOP
        PERFORM millrace_region.yield_if_busy(batch);
        actions := actions || (batch - 'region' || jsonb_build_object('call', format(
            'SELECT %I.%I($1)',
            millrace_region.schema_of((batch ->> 'table')::int), millrace_region.action_name(batch ->> 'name'))));
        -- The default may be the very key that has gone, and row security may hide a child from the action.
        IF (millrace_region.foreign_key_of(batch)).action = 'd' OR (
            -- A foreign table does not show whether its table has any.
            SELECT relforcerowsecurity OR stored IS NULL FROM millrace_region.tables JOIN pg_class ON oid = parent
            WHERE id = (batch ->> 'table')::int)
        THEN
            checks := checks || batch;
        END IF;
    END LOOP;
    -- One parent may have taken the key of another region's, so all children must change at once.
    actions := CASE WHEN actions IS NOT NULL THEN millrace_region.merged(actions) END;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.verify_or_postpone(batches jsonb[]) RETURNS void
LANGUAGE plpgsql {entry} AS $$
DECLARE
    batch jsonb;
    fresh jsonb;
    due jsonb[];
    foreign_key record;
BEGIN
    FOREACH batch IN ARRAY batches LOOP
        IF batch ->> 'kind' = 'fresh' AND batch ->> 'name' = extract(epoch FROM statement_timestamp())::text THEN
            fresh := millrace_region.used_once(batch, batches);
        END IF;
    END LOOP;
    FOREACH batch IN ARRAY batches LOOP
        IF batch ->> 'kind' = 'unique' AND fresh IS NOT NULL THEN
            batch := batch || jsonb_build_object('keys', (
                SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(batch -> 'keys')
                WHERE NOT EXISTS (
                    SELECT FROM jsonb_array_elements_text(value) part WHERE fresh ? concat(part, batch -> 'table', batch -> 'name'))));
        END IF;
        CONTINUE WHEN batch ->> 'kind' = 'fresh' OR batch -> 'keys' = '{}';
        SELECT (key).is_deferrable, (key).is_deferred, action INTO foreign_key FROM millrace_region.foreign_key_of(batch);
        IF foreign_key.is_deferrable AND (batch ->> 'kind' = 'reference' OR foreign_key.action = 'a') THEN
            INSERT INTO millrace_region.postponed (is_deferred, batch) VALUES (foreign_key.is_deferred, batch);
        ELSE
            due := due || batch;
        END IF;
    END LOOP;
    IF due IS NOT NULL THEN
        PERFORM millrace_region.verify(due);
    END IF;
END $$;

-- The set of random values, each joined to an index, that are in just one new key of that index.
CREATE OR REPLACE FUNCTION millrace_region.used_once(fresh jsonb, batches jsonb[]) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    random jsonb := (SELECT jsonb_object_agg(value ->> 0, true) FROM jsonb_each(fresh -> 'keys'));
BEGIN
    RETURN (
        SELECT jsonb_object_agg(use, true) FROM (
            SELECT concat(part, batch -> 'table', batch -> 'name') AS use
            FROM unnest(batches) batch, jsonb_each(batch -> 'keys'), jsonb_array_elements_text(value) part
            WHERE batch ->> 'kind' = 'unique' AND random ? part
            GROUP BY 1 HAVING count(*) = 1) uses);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.verify_postponed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER {entry} AS $$
DECLARE
    batches jsonb[];
BEGIN
    -- The first to fire takes all that are due with it, to share a round trip.
    IF NOT EXISTS (SELECT FROM millrace_region.postponed WHERE id = NEW.id) THEN
        RETURN NULL;
    END IF;
    WITH taken AS (DELETE FROM millrace_region.postponed WHERE id >= NEW.id AND is_deferred = NEW.is_deferred RETURNING *)
    SELECT array_agg(batch ORDER BY id) INTO batches FROM taken
    WHERE (millrace_region.foreign_key_of(batch)).key IS DISTINCT FROM NULL;
    IF batches IS NOT NULL THEN
        PERFORM millrace_region.verify(batches);
    END IF;
    RETURN NULL;
END $$;

DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'millrace_region.postponed'::regclass) THEN
        CREATE CONSTRAINT TRIGGER initially_deferred AFTER INSERT ON millrace_region.postponed
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.is_deferred)
        EXECUTE FUNCTION millrace_region.verify_postponed();
        CREATE CONSTRAINT TRIGGER initially_immediate AFTER INSERT ON millrace_region.postponed
        DEFERRABLE INITIALLY IMMEDIATE FOR EACH ROW WHEN (NOT NEW.is_deferred)
        EXECUTE FUNCTION millrace_region.verify_postponed();
        ALTER TABLE millrace_region.postponed
            ENABLE ALWAYS TRIGGER initially_deferred, ENABLE ALWAYS TRIGGER initially_immediate;
    END IF;
END $$;

-- The transaction may have changed a row again since its key was noted, so a suspect needs a second look: a new key or a
-- reference must still be there, and a parent must still be gone.
CREATE OR REPLACE FUNCTION millrace_region.verify(batches jsonb[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    suspects jsonb[] := ARRAY(SELECT millrace_region.suspects(batches));
    suspect jsonb;
    kind text;
    keys jsonb;
BEGIN
    FOREACH suspect IN ARRAY suspects LOOP
        kind := suspect ->> 'kind';
        keys := suspect -> 'keys';
        CONTINUE WHEN keys = '{}' OR (kind = 'reference' AND suspect ->> 'busy' IS NOT NULL);
        IF kind IN ('unique', 'reference') THEN
            keys := millrace_region.some_keys(keys, millrace_region.found_in(millrace_region.look_around(ARRAY[
                millrace_region.seeking(CASE kind WHEN 'unique' THEN 'unique' ELSE 'child' END, suspect, 1, false)
                    || jsonb_build_object('regions', ARRAY[suspect ->> 'region'])])), true);
        ELSIF (millrace_region.foreign_key_of(suspect)).action <> 'r' THEN
            keys := millrace_region.some_keys(keys, millrace_region.found_in(millrace_region.look_around(ARRAY[
                millrace_region.seeking('parent', suspect, 1, false)])), false);
        END IF;
        IF keys <> '{}' THEN
            PERFORM millrace_region.raise_violation(suspect, (SELECT value FROM jsonb_each(keys) ORDER BY key::int LIMIT 1));
        END IF;
    END LOOP;
    FOREACH suspect IN ARRAY suspects LOOP
        PERFORM millrace_region.yield_if_busy(suspect);
    END LOOP;
END $$;

-- As in Postgres, the key is shown only to those who could have read it.
CREATE OR REPLACE FUNCTION millrace_region.describe_key(shown int, columns text[], key jsonb) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN has_table_privilege(millrace_region.caller(), parent, 'SELECT') AND millrace_region.is_searchable(parent)
        THEN format('Key (%s)=(%s)', array_to_string(columns, ', '),
            array_to_string(ARRAY(SELECT jsonb_array_elements_text(key)), ', '))
        ELSE 'Key' END
    FROM millrace_region.tables WHERE id = shown
$$;

CREATE OR REPLACE FUNCTION millrace_region.name_of(named int) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT (pg_identify_object_as_address('pg_class'::regclass, parent, 0)).object_names
    FROM millrace_region.tables WHERE id = named
$$;

CREATE OR REPLACE FUNCTION millrace_region.raise_violation(batch jsonb, key jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    owner int := batch ->> 'table';
    constraint_name text := batch ->> 'name';
    child text[] := millrace_region.name_of(owner);
    reference millrace_region.foreign_keys := (millrace_region.foreign_key_of(batch)).key;
    parent text[] := millrace_region.name_of(reference.parent);
    message text;
    detail text;
BEGIN
    CASE batch ->> 'kind'
    WHEN 'unique' THEN
        message := format('duplicate key value violates unique constraint "%s"', constraint_name);
        detail := millrace_region.describe_key(
            owner, (SELECT expressions FROM millrace_region.keys WHERE table_id = owner AND name = constraint_name), key)
            || ' already exists.';
    WHEN 'reference' THEN
        message := format('insert or update on table "%s" violates foreign key constraint "%s"', child[2], constraint_name);
        detail := CASE WHEN key IS NULL THEN 'MATCH FULL does not allow mixing of null and nonnull key values.'
            ELSE millrace_region.describe_key(owner, reference.child_columns, key)
                || format(' is not present in table "%s".', parent[2]) END;
    ELSE
        message := format(
            'update or delete on table "%s" violates foreign key constraint "%s" on table "%s"',
            parent[2], constraint_name, child[2]);
        detail := millrace_region.describe_key(reference.parent, reference.parent_columns, key)
            || format(' is still referenced from table "%s".', child[2]);
    END CASE;
    RAISE USING ERRCODE = CASE batch ->> 'kind' WHEN 'unique' THEN '23505' ELSE '23503' END,
        MESSAGE = message, DETAIL = detail, SCHEMA = child[1], TABLE = child[2], CONSTRAINT = constraint_name;
END $$;
