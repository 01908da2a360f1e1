-- Makes a regional table, and keeps its partitions in step with it.

-- The user's statement has made a plain table, with Postgres's own checks and names. That becomes the real partition.
CREATE OR REPLACE FUNCTION millrace_region.make_regional(
    client jsonb, shared_id int, stored regclass, region_column text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    parent text := stored::text;
    schema text := millrace_region.schema_of(shared_id);
    region pg_attribute :=
        (SELECT a FROM pg_attribute a WHERE attrelid = stored AND attname = region_column AND attnum > 0);
    owned record;
    handovers text[] := '{}';
BEGIN
    IF region.attnum IS NULL THEN
        RAISE undefined_column USING MESSAGE = format('column "%s" named in LOCALITY does not exist', region_column);
    ELSIF region.atttypid <> 'text'::regtype THEN
        RAISE datatype_mismatch USING MESSAGE = format(
            'region column "%s" must be of type text, not %s', region_column,
            format_type(region.atttypid, region.atttypmod));
    ELSIF region.attgenerated <> '' THEN
        RAISE feature_not_supported USING MESSAGE = format('region column "%s" cannot be generated', region_column);
    END IF;
    PERFORM millrace_region.execute_for(client, format(
        'ALTER TABLE %1$s ALTER %2$I SET NOT NULL'
            || CASE WHEN region.atthasdef THEN '' ELSE ', ALTER %2$I SET DEFAULT millrace_region.here()' END,
        stored, region_column));
    -- Sequences stay in the user's schema, and go to the parent.
    FOR owned IN
        SELECT s.*, d.*, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END AS identity
        FROM millrace_region.sequences_of(stored) s JOIN pg_sequence d ON seqrelid = sequence
        JOIN pg_attribute ON attrelid = stored AND attname = column_name
    LOOP
        IF owned.is_identity THEN
            handovers := handovers || format(
                'ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY '
                    || '(SEQUENCE NAME %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s CYCLE)',
                parent, owned.column_name, owned.identity, owned.sequence, owned.seqstart, owned.seqincrement,
                owned.seqmin, owned.seqmax, owned.seqcache, CASE WHEN NOT owned.seqcycle THEN 'NO' END);
            EXECUTE format('ALTER TABLE %s ALTER %I DROP IDENTITY', stored, owned.column_name);
        ELSE
            handovers := handovers
                || format('ALTER SEQUENCE %s OWNED BY %s.%I', owned.sequence, parent, owned.column_name);
            EXECUTE format('ALTER SEQUENCE %s OWNED BY NONE', owned.sequence);
        END IF;
    END LOOP;
    EXECUTE format('CREATE SCHEMA %1$I; GRANT USAGE ON SCHEMA %1$I TO %2$I', schema, client ->> 'role');
    EXECUTE format('ALTER TABLE %s SET SCHEMA %I', stored, schema);
    PERFORM millrace_region.execute_for(client, array_to_string(
        format('CREATE TABLE %s (LIKE %s INCLUDING ALL EXCLUDING INDEXES) PARTITION BY LIST (%I)', parent, stored,
            region_column)
        || handovers
        || format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES IN (%L)', parent, stored, millrace_region.here()),
        '; '));
    INSERT INTO millrace_region.tables (id, parent, stored, region_column)
    VALUES (shared_id, parent::regclass, stored, region_column);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.drop_foreign_partitions(shared millrace_region.tables) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    partition regclass;
BEGIN
    FOR partition IN
        SELECT ftrelid FROM pg_inherits JOIN pg_foreign_table ON ftrelid = inhrelid WHERE inhparent = shared.parent
    LOOP
        EXECUTE format('DROP FOREIGN TABLE %s', partition);
    END LOOP;
END $$;

-- Clears away what would keep Postgres from altering or dropping the table. A foreign partition takes no USING clause.
CREATE OR REPLACE FUNCTION millrace_region.open_table(shared millrace_region.tables) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF shared.stored IS NOT NULL THEN
        -- The strongest lock comes first, because taking it after a weaker one can deadlock with a writer.
        EXECUTE format('LOCK TABLE %s', shared.parent);
    END IF;
    PERFORM millrace_region.strip(shared.id);
    IF shared.regional THEN
        PERFORM millrace_region.drop_foreign_partitions(shared);
    END IF;
END $$;

-- Checks what a regional table has become, and gives it a foreign partition for each other member.
CREATE OR REPLACE FUNCTION millrace_region.place_partitions(client jsonb, shared millrace_region.tables) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = shared.parent);
    stored pg_class := (SELECT c FROM pg_class c WHERE oid = shared.stored);
    schema text := millrace_region.schema_of(shared.id);
    options text[] := ARRAY['schema_name=' || schema, 'table_name=' || class.relname];
    unproven text := (
        SELECT string_agg(
            format('DROP CONSTRAINT %1$I, ADD CONSTRAINT %1$I %2$s', conname, pg_get_constraintdef(oid)), ', ')
        FROM pg_constraint WHERE conrelid = shared.parent AND contype IN ('c', 'n') AND NOT convalidated);
    nullable name;
    region text;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_index WHERE indrelid = shared.stored AND indisprimary) THEN
        RAISE invalid_table_definition USING
            MESSAGE = format('regional table "%s" must have a primary key', class.relname);
    ELSIF stored.relpersistence <> 'p' THEN
        RAISE feature_not_supported USING MESSAGE = format('regional table "%s" cannot be unlogged', class.relname);
    END IF;
    IF stored.relname <> class.relname THEN
        EXECUTE format('ALTER TABLE %s RENAME TO %I', shared.stored, class.relname);
    END IF;
    UPDATE millrace_region.tables SET region_column = attname
    FROM pg_partitioned_table JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
    WHERE id = shared.id AND partrelid = shared.parent AND region_column <> attname;
    -- A primary key makes the columns of the real partition alone NOT NULL.
    FOR nullable IN
        SELECT p.attname FROM pg_attribute p JOIN pg_attribute s ON s.attrelid = shared.stored AND s.attname = p.attname
        JOIN pg_index ON indrelid = s.attrelid AND indisprimary AND s.attnum = ANY (indkey)
        WHERE p.attrelid = shared.parent AND s.attnotnull AND NOT p.attnotnull
    LOOP
        PERFORM millrace_region.execute_for(
            client, format('ALTER TABLE %s ALTER %I SET NOT NULL', shared.parent, nullable));
    END LOOP;
    IF EXISTS (
        SELECT FROM pg_inherits JOIN pg_foreign_table ON ftrelid = inhrelid JOIN pg_class c ON c.oid = inhrelid
        WHERE inhparent = shared.parent AND (ftoptions <> options OR relowner <> class.relowner))
    THEN
        PERFORM millrace_region.drop_foreign_partitions(shared);
    END IF;
    FOR region IN
        SELECT name FROM millrace_region.members
        WHERE name <> millrace_region.here() AND to_regclass(format('%I.%I', schema, 'millrace_in_' || name)) IS NULL
    LOOP
        EXECUTE format(
            'CREATE FOREIGN TABLE %1$I.%2$I PARTITION OF %3$s FOR VALUES IN (%4$L) SERVER %5$I '
                || 'OPTIONS (schema_name %1$L, table_name %6$L); ALTER TABLE %1$I.%2$I OWNER TO %7$s',
            schema, 'millrace_in_' || region, shared.parent, region, millrace_region.server_of(region), class.relname,
            class.relowner::regrole);
        -- A new partition inherits every constraint as valid, and the planner would skip the rows that break one.
        CONTINUE WHEN unproven IS NULL;
        EXECUTE format(
            'ALTER TABLE %3$s DETACH PARTITION %1$I.%2$I; ALTER TABLE %1$I.%2$I %5$s; '
                || 'ALTER TABLE %3$s ATTACH PARTITION %1$I.%2$I FOR VALUES IN (%4$L)',
            schema, 'millrace_in_' || region, shared.parent, region, unproven);
    END LOOP;
END $$;

-- ALTER DEFAULT PRIVILEGES for Millrace's role also reaches what it makes for a table. That must not open a way round
-- the table's own privileges and policies, nor close the functions that rewritten statements call.
CREATE OR REPLACE FUNCTION millrace_region.undo_default_privileges(shared_id int) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    schema oid := to_regnamespace(millrace_region.schema_of(shared_id));
    statement text;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_default_acl WHERE defaclnamespace = 0) THEN
        RETURN;
    END IF;
    FOR statement IN
        SELECT format(
            'REVOKE ALL ON %s FROM %s CASCADE', object, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM (
            SELECT 'TABLE ' || c.oid::regclass, relowner, relacl FROM pg_foreign_table JOIN pg_class c ON c.oid = ftrelid
            WHERE relnamespace = schema
            UNION ALL
            SELECT 'FUNCTION ' || oid::regprocedure, proowner, proacl FROM pg_proc
            WHERE pronamespace = schema AND proname ~ '^(claim|note_move|act .*)$') closed (object, owner, list),
            aclexplode(list)
        WHERE grantee <> owner
        UNION
        SELECT format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', oid::regprocedure) FROM pg_proc
        WHERE pronamespace IN (schema, 'millrace_region'::regnamespace) AND proname ~ '^(find|pin|abroad) '
            AND NOT has_function_privilege('public', oid, 'EXECUTE')
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- Postgres picks names that are free in the schema, and only the primary region has those of ordinary tables' keys and
-- checks. So the others take its choices.
CREATE OR REPLACE FUNCTION millrace_region.chosen_names(shared millrace_region.tables) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'index', ARRAY(SELECT relname FROM pg_index JOIN pg_class c ON c.oid = indexrelid
            WHERE indrelid = shared.stored ORDER BY c.oid),
        'c', ARRAY(SELECT conname FROM pg_constraint WHERE conrelid = shared.parent AND contype = 'c' ORDER BY oid),
        'n', ARRAY(SELECT conname FROM pg_constraint WHERE conrelid = shared.parent AND contype = 'n' ORDER BY oid))
$$;

CREATE OR REPLACE FUNCTION millrace_region.take_names(shared millrace_region.tables, wanted jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    own jsonb := millrace_region.chosen_names(shared);
    statement text;
BEGIN
    FOR statement IN
        SELECT CASE kind WHEN 'index'
            THEN format('ALTER INDEX %I.%I RENAME TO %I', millrace_region.schema_of(shared.id), old, new)
            ELSE format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', shared.parent, old, new) END
        FROM jsonb_object_keys(wanted) kind, unnest(
            ARRAY(SELECT name FROM jsonb_array_elements_text(own -> kind) name WHERE NOT wanted -> kind ? name),
            ARRAY(SELECT name FROM jsonb_array_elements_text(wanted -> kind) name
                WHERE NOT own -> kind ? name)) pairs (old, new)
        WHERE old IS NOT NULL AND new IS NOT NULL
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;
