-- Outside the primary region, makes an ordinary table's foreign table fit the primary's description of it.

CREATE OR REPLACE FUNCTION millrace_region.mirror_access(relation regclass, access jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    held jsonb;
    statement text;
BEGIN
    IF (SELECT relowner::regrole::text FROM pg_class WHERE oid = relation) <> access ->> 'owner' THEN
        EXECUTE format('ALTER TABLE %s OWNER TO %s', relation, access ->> 'owner');
    END IF;
    held := millrace_region.describe_privileges(relation);
    IF held @> (access -> 'privileges') AND held <@ (access -> 'privileges') THEN
        RETURN;
    END IF;
    FOR statement IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s CASCADE', relation, p ->> 'grantee')
        FROM jsonb_array_elements(held) p
        UNION ALL
        SELECT format(
            'GRANT %s ON %s TO %s %s', p ->> 'privilege', relation, p ->> 'grantee',
            CASE WHEN (p -> 'grantable')::boolean THEN 'WITH GRANT OPTION' END)
        FROM jsonb_array_elements(access -> 'privileges') p
        ORDER BY 1 DESC
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- The primary's column numbers tell a column that was renamed from one that was replaced.
CREATE OR REPLACE FUNCTION millrace_region.column_removals(relation regclass, before jsonb, after jsonb, behavior text)
RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT format('ALTER TABLE %s ', relation) || CASE WHEN new IS NULL
        THEN format('DROP COLUMN IF EXISTS %I %s', old ->> 'name', behavior)
        ELSE format('RENAME %I TO %I', old ->> 'name', new ->> 'name') END
    FROM jsonb_array_elements(before -> 'columns') old
    LEFT JOIN jsonb_array_elements(after -> 'columns') new ON new -> 'number' = old -> 'number'
    WHERE old -> 'name' IS DISTINCT FROM new -> 'name'
    ORDER BY new IS NOT NULL, old ? 'generated' DESC
$$;

CREATE OR REPLACE FUNCTION millrace_region.column_definition(described jsonb) RETURNS text
LANGUAGE sql STABLE RETURN format('%I %s', described ->> 'name', described ->> 'type')
    || coalesce(' GENERATED ALWAYS AS (' || (described ->> 'generated') || ') STORED', '');

-- The actions of ALTER TABLE that turn one column into the other. The old one is null if there is none.
CREATE OR REPLACE FUNCTION millrace_region.column_actions(old jsonb, new jsonb, identity_sequence text) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT array_remove(ARRAY[
        CASE WHEN old IS NULL THEN 'ADD ' || millrace_region.column_definition(new) END,
        CASE WHEN old ? 'identity' AND NOT new ? 'identity' THEN format('ALTER %s DROP IDENTITY', name) END,
        CASE WHEN old ? 'generated' AND NOT new ? 'generated' THEN format('ALTER %s DROP EXPRESSION', name) END,
        CASE WHEN old ? 'default' AND redefault THEN format('ALTER %s DROP DEFAULT', name) END,
        CASE WHEN old -> 'type' <> new -> 'type' THEN format('ALTER %s TYPE %s', name, new ->> 'type') END,
        CASE WHEN old -> 'generated' <> new -> 'generated' AND current_setting('server_version_num')::int >= 170000
            THEN format('ALTER %s SET EXPRESSION AS (%s)', name, new ->> 'generated') END,
        CASE WHEN new ? 'default' AND redefault THEN format('ALTER %s SET DEFAULT %s', name, new ->> 'default') END,
        CASE WHEN coalesce(old -> 'not_null', 'false') <> new -> 'not_null'
            THEN format(
                'ALTER %s %s NOT NULL', name, CASE WHEN (new -> 'not_null')::boolean THEN 'SET' ELSE 'DROP' END) END,
        CASE WHEN old -> 'identity' <> new -> 'identity'
            THEN format('ALTER %s SET GENERATED %s', name, new ->> 'identity') END,
        CASE WHEN new ? 'identity' AND old -> 'identity' IS NULL
            THEN format('ALTER %s ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s)', name, new ->> 'identity',
                identity_sequence) END],
        NULL)
    FROM (SELECT quote_ident(new ->> 'name'),
        (old -> 'default', old -> 'type') IS DISTINCT FROM (new -> 'default', new -> 'type'))
        derived (name, redefault)
$$;

CREATE OR REPLACE FUNCTION millrace_region.column_changes(relation regclass, after jsonb) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT statement
    FROM jsonb_array_elements(after -> 'columns') WITH ORDINALITY AS wanted (new, place)
    LEFT JOIN jsonb_array_elements(millrace_region.describe_columns(relation)) old ON old -> 'name' = new -> 'name'
    LEFT JOIN jsonb_array_elements(after -> 'sequences') s ON s -> 'column_name' = new -> 'name'
        AND (s -> 'is_identity')::boolean,
    LATERAL (
        SELECT format('ALTER TABLE %s %s', relation, action), turn
        FROM unnest(millrace_region.column_actions(old, new, s ->> 'sequence'))
            WITH ORDINALITY AS actions (action, turn)
        UNION ALL
        SELECT format('COMMENT ON COLUMN %s.%I IS %L', relation, new ->> 'name', new ->> 'comment'), NULL
        WHERE old -> 'comment' IS DISTINCT FROM new -> 'comment') statements (statement, turn)
    ORDER BY place, turn
$$;

-- The columns come at once, since a generated one may read a later one.
CREATE OR REPLACE FUNCTION millrace_region.make_mirror(client jsonb, shared_id int, after jsonb) RETURNS regclass
LANGUAGE plpgsql AS $$
DECLARE
    name text := format('%I.%I', after ->> 'schema', after ->> 'name');
    server text := millrace_region.server_of(millrace_region.primary_region());
BEGIN
    EXECUTE format('GRANT USAGE ON FOREIGN SERVER %I TO %I', server, client ->> 'role');
    PERFORM millrace_region.execute_for(client, format(
        'CREATE FOREIGN TABLE %s (%s) SERVER %I OPTIONS (schema_name %L, table_name %L)', name,
        (SELECT string_agg(millrace_region.column_definition(c), ', ') FROM jsonb_array_elements(after -> 'columns') c),
        server, after ->> 'schema', after ->> 'name'));
    EXECUTE format('REVOKE USAGE ON FOREIGN SERVER %I FROM %I', server, client ->> 'role');
    INSERT INTO millrace_region.tables (id, parent) VALUES (shared_id, name::regclass);
    RETURN name::regclass;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.mirror(client jsonb, shared_id int, before jsonb, after jsonb, behavior text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    relation regclass := (SELECT parent FROM millrace_region.tables WHERE id = shared_id);
    own jsonb;
    statements text[];
    drawn record;
BEGIN
    IF relation IS NULL THEN
        relation := millrace_region.make_mirror(client, shared_id, after);
    END IF;
    own := millrace_region.describe(millrace_region.shared_table(relation));
    IF own -> 'name' <> after -> 'name' THEN
        EXECUTE format('ALTER TABLE %s RENAME TO %I', relation, after ->> 'name');
    END IF;
    IF own -> 'schema' <> after -> 'schema' THEN
        EXECUTE format('ALTER TABLE %s SET SCHEMA %I', relation, after ->> 'schema');
    END IF;
    IF (before -> 'schema', before -> 'name') <> (after -> 'schema', after -> 'name') THEN
        EXECUTE format(
            'ALTER FOREIGN TABLE %s OPTIONS (SET schema_name %L, SET table_name %L)', relation, after ->> 'schema',
            after ->> 'name');
    END IF;
    IF own -> 'comment' <> after -> 'comment' THEN
        EXECUTE format('COMMENT ON FOREIGN TABLE %s IS %L', relation, after ->> 'comment');
    END IF;
    FOR drawn IN
        SELECT * FROM jsonb_to_recordset(after -> 'sequences') s (sequence text, is_identity boolean)
        WHERE NOT is_identity AND millrace_region.is_local(to_regclass(sequence)) IS NOT false
    LOOP
        EXECUTE format(
            'CREATE SEQUENCE %1$s; ALTER SEQUENCE %1$s OWNER TO %2$s', drawn.sequence, own -> 'access' ->> 'owner');
    END LOOP;
    statements := ARRAY(SELECT millrace_region.column_removals(relation, before, after, behavior));
    IF statements <> '{}' THEN
        PERFORM millrace_region.execute_for(client, array_to_string(statements, '; '));
    END IF;
    statements := ARRAY(SELECT millrace_region.column_changes(relation, after));
    IF statements <> '{}' THEN
        PERFORM millrace_region.execute_for(client, array_to_string(statements, '; '));
    END IF;
    FOR drawn IN
        SELECT * FROM jsonb_to_recordset(
            after -> 'sequences') s (sequence regclass, column_name name, is_identity boolean)
        WHERE column_name IS NOT NULL
        EXCEPT SELECT * FROM millrace_region.sequences_of(relation)
    LOOP
        EXECUTE format('ALTER SEQUENCE %s OWNED BY %s.%I', drawn.sequence, relation, drawn.column_name);
    END LOOP;
    PERFORM millrace_region.mirror_access(relation, after -> 'access');
END $$;
