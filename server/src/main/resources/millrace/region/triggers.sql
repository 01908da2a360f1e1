-- Writes the triggers of a shared table, and the functions that they and foreign keys need.

-- The statements that claim and note one key of a row that has changed. Each action is for old_key or new_key.
CREATE OR REPLACE FUNCTION millrace_region.key_block(key millrace_region.keys, on_old text, on_new text) RETURNS text
LANGUAGE sql AS $$
    SELECT format($block$
        old_key := CASE WHEN TG_OP <> 'INSERT' THEN %s END;
        new_key := CASE WHEN TG_OP <> 'DELETE' THEN %s END;
        IF old_key IS DISTINCT FROM new_key THEN
            IF old_key IS NOT NULL THEN %s END IF;
            IF new_key IS NOT NULL THEN %s END IF;
        END IF;$block$,
        millrace_region.texts_of(key, 'OLD'), millrace_region.texts_of(key, 'NEW'), on_old, on_new)
$$;

CREATE OR REPLACE FUNCTION millrace_region.claiming(key millrace_region.keys, variable text, is_shared boolean) RETURNS text
LANGUAGE sql AS $$
    SELECT format('ignored := millrace_region.claim(%s, %L, %L);',
        millrace_region.hash_of(key, millrace_region.value_in(key, variable)),
        millrace_region.bulk_claim_of(key, is_shared), is_shared)
$$;

CREATE OR REPLACE FUNCTION millrace_region.noting(key millrace_region.keys, kind text, keys text) RETURNS text
LANGUAGE sql AS $$
    SELECT format('INSERT INTO millrace_region.pending (kind, table_id, name, key, new_key) VALUES (%s, %s, %L, %s);',
        kind, key.table_id, key.name, keys)
$$;

CREATE OR REPLACE FUNCTION millrace_region.child_block(reference millrace_region.foreign_keys) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    key millrace_region.keys := millrace_region.end_of(reference, reference.child_columns);
BEGIN
    RETURN CASE WHEN reference.match_full THEN format(
            'IF num_nulls(%s) NOT IN (0, %s) THEN PERFORM millrace_region.raise_violation(%L, NULL); END IF;',
            millrace_region.each_column(key, 'NEW.%2$s', ', '), cardinality(key.columns),
            jsonb_build_object('kind', 'reference', 'table', reference.child, 'name', reference.name))
        ELSE '' END
        || millrace_region.key_block(
            key, 'NULL;',
            millrace_region.claiming(key, 'NEW', true) || millrace_region.noting(key, '''reference''', 'new_key, NULL'));
END $$;

-- A parent that moves keeps its key, unless that includes the region. It is claimed all the same, since its old copy
-- must not vouch for a new one that may have been deleted.
CREATE OR REPLACE FUNCTION millrace_region.parent_block(reference millrace_region.foreign_keys, region_column text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    key millrace_region.keys := millrace_region.end_of(reference, reference.parent_columns);
    region_at int := array_position(key.columns, region_column);
BEGIN
    RETURN millrace_region.key_block(
        key,
        millrace_region.claiming(key, 'OLD', false) || format(
            $block$
            IF TG_OP = 'UPDATE' THEN %s
            ELSIF current_setting('session_replication_role') <> 'replica' THEN %s
            ELSE %s END IF;$block$,
            millrace_region.noting(key, '''updated''', format('old_key, ARRAY[%s]', millrace_region.each_column(
                key, 'CASE WHEN num_nulls(NEW.%2$s) = 0 THEN concat(NEW.%2$s) END COLLATE "C"', ', '))),
            millrace_region.noting(key, '''deleted''', 'old_key, NULL'),
            CASE WHEN region_at IS NULL THEN 'NULL;'
                ELSE format('new_key := old_key; new_key[%s] := current_setting(''millrace.destination'', true);', region_at)
                    || millrace_region.noting(key, '''updated''', 'old_key, new_key') || 'new_key := NULL;' END),
        'NULL;');
END $$;

CREATE OR REPLACE FUNCTION millrace_region.make_function(shared int, signature text, attributes text, body text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'CREATE FUNCTION %I.%s LANGUAGE plpgsql %s AS %L',
        millrace_region.schema_of(shared), signature, attributes, E'#variable_conflict use_column\n' || body);
    -- Attached to another table, a trigger function could forge notes about this one.
    IF signature LIKE '% RETURNS trigger' THEN
        EXECUTE format(
            'REVOKE ALL ON FUNCTION %I.%s FROM PUBLIC', millrace_region.schema_of(shared), split_part(signature, ' ', 1));
    END IF;
END $$;

-- Names that begin with a space sort first, so these fire before users' triggers.
CREATE OR REPLACE FUNCTION millrace_region.make_trigger(name text, events text, relation regclass, action text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TRIGGER %I %s ON %s %s', ' millrace ' || name, events, relation, action);
    IF starts_with(events, 'AFTER') THEN
        EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', relation, ' millrace ' || name);
    END IF;
END $$;

-- The name of the one trigger that fires after users' triggers.
CREATE OR REPLACE FUNCTION millrace_region.last_trigger() RETURNS text
LANGUAGE sql IMMUTABLE RETURN U&'\+10FFFD millrace move';

CREATE OR REPLACE FUNCTION millrace_region.make_triggers(shared millrace_region.tables) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    schema text := millrace_region.schema_of(shared.id);
    blocks text := array_to_string(
        ARRAY(
            SELECT millrace_region.key_block(
                k,
                millrace_region.claiming(k, 'OLD', false),
                millrace_region.claiming(k, 'NEW', false) || millrace_region.noting(k, '''unique''', 'new_key, NULL'))
            FROM millrace_region.keys k WHERE table_id = shared.id AND global ORDER BY name)
        || ARRAY(SELECT millrace_region.child_block(f) FROM millrace_region.foreign_keys f WHERE child = shared.id ORDER BY name)
        || ARRAY(
            SELECT millrace_region.parent_block(f, shared.region_column) FROM millrace_region.foreign_keys f
            WHERE parent = shared.id ORDER BY child, name),
        '');
    -- A foreign table takes such triggers from Postgres 16 on.
    sees_truncate boolean := shared.stored IS NOT NULL OR current_setting('server_version_num')::int >= 160000;
BEGIN
    IF shared.stored = shared.parent AND blocks = '' THEN
        RETURN; -- Writes to it concern no other region.
    END IF;
    PERFORM millrace_region.make_trigger(
        'settle', 'AFTER INSERT OR UPDATE OR DELETE' || CASE WHEN sees_truncate THEN ' OR TRUNCATE' ELSE '' END,
        shared.parent, 'EXECUTE FUNCTION millrace_region.settle()');
    IF sees_truncate THEN
        PERFORM millrace_region.make_trigger(
            'truncate', 'AFTER TRUNCATE', shared.parent, 'EXECUTE FUNCTION millrace_region.check_truncate()');
    END IF;
    IF shared.stored IS NULL THEN
        RETURN;
    END IF;
    -- A new key has the gate checked. This is for rows that have none.
    IF shared.regional AND NOT EXISTS (SELECT FROM millrace_region.keys WHERE table_id = shared.id AND global AND is_primary) THEN
        blocks := blocks || format($block$
            IF TG_OP = 'INSERT' THEN
                INSERT INTO millrace_region.pending (kind, table_id, key) VALUES ('inserted', %s, '{}');
            END IF;$block$, shared.id);
    END IF;
    PERFORM millrace_region.make_function(
        shared.id, 'claim() RETURNS trigger', 'SECURITY DEFINER ' || {entry_literal},
        'DECLARE old_key text[]; new_key text[]; ignored text; BEGIN' || E'\n' || blocks || ' RETURN NULL; END');
    PERFORM millrace_region.make_trigger(
        'claim', 'AFTER INSERT OR UPDATE OR DELETE', shared.stored, format('FOR EACH ROW EXECUTE FUNCTION %I.claim()', schema));
    IF shared.regional THEN
        PERFORM millrace_region.make_trigger(
            'guard', 'BEFORE INSERT OR UPDATE OR DELETE', shared.stored, 'EXECUTE FUNCTION millrace_region.refuse_direct_write()');
        PERFORM millrace_region.make_movers(shared);
        IF (SELECT relrowsecurity FROM pg_class WHERE oid = shared.parent) THEN
            PERFORM millrace_region.make_trigger('policies', 'AFTER INSERT OR UPDATE', shared.parent, format(
                'FOR EACH ROW WHEN (NEW.%I <> millrace_region.here()) EXECUTE FUNCTION millrace_region.check_policies()',
                shared.region_column));
        END IF;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.make_movers(shared millrace_region.tables) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    written text[] := ARRAY(
        SELECT millrace_region.field(attname) FROM pg_attribute
        WHERE attrelid = shared.stored AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum);
    region text := millrace_region.field(shared.region_column);
    on_move text := format(
        'FOR EACH ROW WHEN (NEW.%1$s <> OLD.%1$s) EXECUTE FUNCTION %2$I.note_move()', region, millrace_region.schema_of(shared.id));
BEGIN
    PERFORM millrace_region.make_function(
        shared.id, 'note_move() RETURNS trigger', 'SECURITY DEFINER ' || {entry_literal}, format($body$
        BEGIN
            PERFORM millrace_region.note_move(%1$s, NEW.%2$s, OLD.ctid, OLD::text);
            NEW.%2$s := OLD.%2$s;
            RETURN NEW;
        END$body$, shared.id, region));
    PERFORM millrace_region.make_trigger('move', 'BEFORE UPDATE', shared.stored, on_move);
    -- Users' triggers may set the region too. Postgres would move the row by a delete, which foreign keys would act on.
    EXECUTE format('CREATE TRIGGER %I BEFORE UPDATE ON %s %s', millrace_region.last_trigger(), shared.stored, on_move);
    PERFORM millrace_region.make_trigger(
        'hold',
        'BEFORE UPDATE OF ' || (
            SELECT string_agg(DISTINCT quote_ident(name), ', ') FROM unnest(shared.region_column || ARRAY(
                SELECT unnest(parent_columns) FROM millrace_region.foreign_keys WHERE parent = shared.id)) name),
        shared.parent, 'EXECUTE FUNCTION millrace_region.hold()');
    PERFORM millrace_region.make_function(shared.id, 'record_move(jsonb) RETURNS void', '', format($body$
        DECLARE
            old %1$s := ($1 ->> 'before')::%1$s;
            new %1$s := ($1 ->> 'after')::%1$s;
            is_source boolean := $1 ->> 'region' = millrace_region.here();
        BEGIN
            new.%2$s := millrace_region.here();
            IF NOT is_source THEN
                INSERT INTO %1$s (%3$s) OVERRIDING SYSTEM VALUE VALUES (new.%4$s);
            END IF;
            INSERT INTO millrace_region.moves (id, side, table_id, other_region, hashes, row_key) VALUES (
                ($1 ->> 'id')::uuid, CASE WHEN is_source THEN 'out' ELSE 'in' END, %5$s,
                $1 ->> CASE WHEN is_source THEN 'destination' ELSE 'region' END, ARRAY[%6$s]::bigint[], %7$s);
        END$body$,
        shared.stored, region, array_to_string(written, ', '), array_to_string(written, ', new.'), shared.id,
        (SELECT string_agg(millrace_region.hash_of(k, millrace_region.value_in(k, variable)), ', ')
            FROM unnest(ARRAY['old', 'new']) variable, (
                SELECT k FROM millrace_region.keys k WHERE table_id = shared.id AND global AND label IS NOT NULL
                UNION ALL
                SELECT millrace_region.end_of(f, parent_columns) FROM millrace_region.foreign_keys f
                WHERE parent = shared.id AND shared.region_column <> ALL (parent_columns)) sought (k)),
        coalesce((
            SELECT format('jsonb_build_object(%s)', string_agg(format('%L, concat(new.%s)', attname, millrace_region.field(attname)), ', '))
            FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
            WHERE conrelid = shared.stored AND contype = 'p' HAVING count(*) > 0), '''{}''')));
END $$;

-- The statement that a foreign key's action runs on the child, for the keys k and their replacements.
CREATE OR REPLACE FUNCTION millrace_region.action_statement(
    child millrace_region.tables, reference millrace_region.foreign_keys, is_delete boolean) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    key millrace_region.keys := millrace_region.end_of(reference, reference.child_columns);
    action "char" := CASE WHEN is_delete THEN reference.on_delete ELSE reference.on_update END;
    -- Conditions on parameters alone go to the other regions whole, so that each costs one round trip.
    narrowed text := millrace_region.each_column(key, '%2$s %5$s ANY (ARRAY(SELECT k."key %1$s" FROM k))', ' AND ');
    exact text := format('EXISTS (SELECT FROM k WHERE %s)', millrace_region.matches_given(key));
    condition text := narrowed || CASE WHEN cardinality(key.columns) > 1 THEN ' AND ' || exact ELSE '' END;
    -- The keys that may be a child's. To seek it among all would take quadratic time.
    alike text := millrace_region.given_keys(
        key, format('(TABLE hashed) -> %s::text', millrace_region.hash_of(key, '(%2$s::%3$s%4$s)')));
    assignments text;
BEGIN
    IF action NOT IN ('c', 'n', 'd') THEN
        RETURN 'NULL;';
    END IF;
    SELECT string_agg(format(
        CASE WHEN name = child.region_column AND action = 'c' THEN '%I = millrace_region.move_to(%s)' ELSE '%I = %s' END,
        name,
        CASE action WHEN 'n' THEN 'NULL' WHEN 'd' THEN 'DEFAULT' ELSE format(
            '(SELECT ((SELECT $1 -> ''new_keys'') -> k."key number"::text ->> %s)::%s FROM %s WHERE %s)',
            n - 1, key.search_types[n], alike, millrace_region.matches_given(key)) END), ', ')
    INTO assignments FROM unnest(key.columns) WITH ORDINALITY AS c (name, n)
    WHERE NOT is_delete OR name = ANY (coalesce(reference.set_columns, key.columns));
    RETURN format($sql$
        WITH k AS MATERIALIZED (SELECT * FROM %s),
        hashed AS (
            SELECT jsonb_object_agg(hash, keys) FROM (
                SELECT %s, jsonb_object_agg(k."key number", (SELECT $1 -> 'keys') -> k."key number"::text) FROM k GROUP BY 1)
                groups (hash, keys))
        $sql$, millrace_region.given_keys(key, '$1 -> ''keys'''), millrace_region.hash_of(key, 'k."key %1$s"'))
        || CASE WHEN is_delete AND action = 'c' THEN format('DELETE FROM %s', child.parent)
            ELSE format('UPDATE %s SET %s', child.parent, assignments) END
        || format(' WHERE %s;', condition);
END $$;

-- As in Postgres, an action runs as the child's owner.
CREATE OR REPLACE FUNCTION millrace_region.make_action(child millrace_region.tables, reference millrace_region.foreign_keys)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    signature text := quote_ident(millrace_region.action_name(reference.name)) || '(jsonb)';
BEGIN
    PERFORM millrace_region.make_function(
        child.id, signature || ' RETURNS void', 'SECURITY DEFINER SET search_path = pg_catalog, public, pg_temp', format(
            'BEGIN IF $1 ->> ''kind'' = ''deleted'' THEN %s ELSE %s END IF; END',
            millrace_region.action_statement(child, reference, true),
            millrace_region.action_statement(child, reference, false)));
    signature := quote_ident(millrace_region.schema_of(child.id)) || '.' || signature;
    EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', signature);
    EXECUTE format(
        'ALTER FUNCTION %s OWNER TO %s', signature, (SELECT relowner::regrole FROM pg_class WHERE oid = child.parent));
END $$;
