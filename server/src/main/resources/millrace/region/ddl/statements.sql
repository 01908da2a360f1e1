-- In the primary region, runs a plan. Each function gives the statements that the other regions must run too, with
-- run_statement():
--
--   sql           the statement, or with "after_database" the part of it before the name of the region's database
--   creates       the name of a new relation, and "regional" the id and region column if it is such a table
--   indexes       the id of a regional table that it may add an index to
--   drops_roles   the names of roles that it drops

CREATE OR REPLACE FUNCTION millrace_region.run_statement(client jsonb, statement jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    -- Its indexes are not in its own schema, so the right to create there is lent to the place where they are.
    lent text := (
        SELECT format('CREATE ON SCHEMA %I', millrace_region.schema_of(id))
        FROM millrace_region.tables JOIN pg_class c ON c.oid = parent
        WHERE id = (statement -> 'indexes')::int AND pg_has_role(client ->> 'role', relowner, 'USAGE')
            AND has_schema_privilege(client ->> 'role', relnamespace, 'CREATE')
            AND NOT has_schema_privilege(client ->> 'role', millrace_region.schema_of(id), 'CREATE'));
    existed boolean := millrace_region.resolve_new(statement -> 'creates', client -> 'schemas') IS NOT NULL;
    created regclass;
    mapping record;
BEGIN
    -- These would keep a role from being dropped. If it stays, connect() maps it again.
    FOR mapping IN
        SELECT * FROM pg_user_mappings
        WHERE statement -> 'drops_roles' ? usename AND starts_with(srvname, millrace_region.server_of(''))
    LOOP
        EXECUTE format('DROP USER MAPPING FOR %I SERVER %I', mapping.usename, mapping.srvname);
    END LOOP;
    IF lent IS NOT NULL THEN
        EXECUTE format('GRANT %s TO %I', lent, client ->> 'role');
    END IF;
    PERFORM millrace_region.execute_as(client, concat_ws(
        ' ', statement ->> 'sql', quote_ident(current_database()) || ' ' || (statement ->> 'after_database')));
    IF lent IS NOT NULL THEN
        EXECUTE format('REVOKE %s FROM %I', lent, client ->> 'role');
    END IF;
    created := millrace_region.resolve_new(statement -> 'creates', client -> 'schemas');
    IF created IS NOT NULL AND NOT existed THEN
        PERFORM millrace_region.require_owner(client, created);
        IF statement ? 'regional' THEN
            PERFORM millrace_region.make_regional(
                client, (statement -> 'regional' -> 'id')::int, created, statement -> 'regional' ->> 'column');
        END IF;
        INSERT INTO millrace_region.views SELECT oid FROM pg_class WHERE oid = created AND relkind = 'v';
        PERFORM millrace_region.share_sequence(client, seqrelid) FROM pg_sequence WHERE seqrelid = created;
    END IF;
    RETURN jsonb_build_array(statement);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.run_verbatim(client jsonb, plan jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    RETURN millrace_region.run_statement(client, jsonb_strip_nulls(
        jsonb_build_object('sql', plan -> 'sql', 'creates', plan -> 'creates', 'drops_roles', plan -> 'drops_roles')));
END $$;

CREATE OR REPLACE FUNCTION millrace_region.has_regional_target(client jsonb, plan jsonb) RETURNS boolean
LANGUAGE sql STABLE RETURN EXISTS (
    SELECT FROM jsonb_array_elements(plan -> 'foreign_keys') reference
    WHERE (millrace_region.shared_table(millrace_region.resolve(reference -> 'target', client -> 'schemas'))).regional);

CREATE OR REPLACE FUNCTION millrace_region.share_table(client jsonb, relation regclass) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p') AND relpersistence <> 't') THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table of the primary region', relation);
    ELSIF (SELECT relnamespace::regnamespace::text ~ '^(pg_|millrace(_region|_push|_table_\d+)?$)' FROM pg_class
        WHERE oid = relation) THEN
        RAISE feature_not_supported USING MESSAGE = format('table %s is internal, and cannot be shared', relation);
    END IF;
    PERFORM millrace_region.require_owner(client, relation);
    INSERT INTO millrace_region.tables (id, parent, stored)
    VALUES (nextval('millrace_region.table_ids'), relation, relation)
    ON CONFLICT DO NOTHING;
END $$;

-- The name is free.
CREATE OR REPLACE FUNCTION millrace_region.create_table(client jsonb, plan jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    whole boolean := NOT plan ? 'region_column' AND NOT millrace_region.has_regional_target(client, plan);
    statements jsonb := '[]';
    created regclass;
BEGIN
    IF plan ? 'region_column' THEN
        statements := millrace_region.run_statement(client, jsonb_build_object(
            'sql', plan -> 'create', 'creates', plan -> 'creates',
            'regional', jsonb_build_object(
                'id', nextval('millrace_region.table_ids'), 'column', plan -> 'region_column')));
    ELSE
        PERFORM millrace_region.execute_as(client, plan ->> CASE WHEN whole THEN 'sql' ELSE 'create' END);
    END IF;
    created := millrace_region.resolve_new(plan -> 'creates', client -> 'schemas');
    IF NOT plan ? 'region_column' THEN
        PERFORM millrace_region.share_table(client, created);
    END IF;
    PERFORM millrace_region.add_reference(client, millrace_region.shared_table(created), reference)
    FROM jsonb_array_elements(plan -> 'foreign_keys') reference WHERE NOT whole;
    RETURN statements;
END $$;

-- The relations that a step is for: the parent has columns, checks and statement triggers, the real partition the rest.
CREATE OR REPLACE FUNCTION millrace_region.step_targets(shared millrace_region.tables, step jsonb) RETURNS regclass[]
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT shared.regional THEN
        RETURN ARRAY[shared.parent];
    ELSIF step ->> 'on' = 'ordinary' THEN
        RAISE feature_not_supported USING MESSAGE = format(
            'regional table %s cannot have rules, a type, or partitions and parents of its own', shared.parent);
    END IF;
    RETURN CASE
        WHEN step ->> 'on' = 'every_trigger' THEN ARRAY[shared.parent, shared.stored]
        WHEN step ->> 'on' = 'stored'
            OR (step ->> 'on' = 'trigger'
                AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = shared.stored AND tgname = step ->> 'name'))
            OR (step ->> 'on' = 'constraint' AND (
                SELECT bool_and(conrelid = shared.stored) FROM pg_constraint
                WHERE conrelid IN (shared.parent, shared.stored) AND conname = step ->> 'name'))
            THEN ARRAY[shared.stored]
        ELSE ARRAY[shared.parent] END;
END $$;

-- Postgres would let the name be taken twice, since it does not see a regional table as one thing in one schema.
CREATE OR REPLACE FUNCTION millrace_region.is_index_name_taken(shared millrace_region.tables, plan jsonb)
RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE c.oid = shared.parent
            AND millrace_region.resolve(jsonb_build_array(nspname, plan -> 'index'), NULL) IS NOT NULL)
    THEN
        RETURN false;
    ELSIF (plan -> 'if_not_exists')::boolean THEN
        RETURN true;
    END IF;
    RAISE duplicate_table USING MESSAGE = format('relation "%s" already exists', plan ->> 'index');
END $$;

-- Runs the steps of a plan on a shared table. Gives the statements, and the foreign keys to check or not to check.
CREATE OR REPLACE FUNCTION millrace_region.run_steps(
    client jsonb, plan jsonb, shared millrace_region.tables, OUT statements jsonb, OUT unchecked oid[],
    OUT rechecked oid[])
LANGUAGE plpgsql AS $$
DECLARE
    earlier text[] := ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = shared.parent);
    step jsonb;
    target regclass;
    reference oid;
    statement jsonb;
BEGIN
    statements := '[]';
    rechecked := '{}';
    FOR step IN
        SELECT * FROM jsonb_array_elements(plan -> 'steps') s WHERE (s ->> 'unless_column' = ANY (earlier)) IS NOT true
    LOOP
        reference := (
            SELECT oid FROM pg_constraint
            WHERE step ->> 'on' = 'constraint' AND conrelid = shared.stored AND conname = step ->> 'name'
                AND contype = 'f'
                AND (shared.regional OR confrelid IN (SELECT stored FROM millrace_region.tables WHERE regional)));
        IF reference IS NOT NULL AND step ? 'validates' THEN
            rechecked := rechecked || reference; -- Postgres would see one region's rows alone.
            CONTINUE;
        END IF;
        FOREACH target IN ARRAY millrace_region.step_targets(shared, step) LOOP
            statement := millrace_region.run_statement(client, jsonb_strip_nulls(jsonb_build_object(
                'sql', concat_ws(
                    ' ', step ->> 'head', CASE WHEN (plan -> 'only')::boolean AND NOT shared.regional THEN 'ONLY' END,
                    target, step ->> 'tail'),
                'indexes', CASE WHEN shared.regional AND target = shared.stored THEN shared.id END)));
            IF shared.regional AND reference IS NULL THEN
                statements := statements || statement;
            END IF;
        END LOOP;
    END LOOP;
    unchecked := ARRAY(
        SELECT millrace_region.add_reference(client, shared, r) FROM jsonb_array_elements(plan -> 'foreign_keys') r
        WHERE (r ->> 'unless_column' = ANY (earlier)) IS NOT true);
END $$;

-- For CREATE INDEX, triggers, policies, rules and comments.
CREATE OR REPLACE FUNCTION millrace_region.run_on_table(client jsonb, plan jsonb, shared millrace_region.tables)
RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    step jsonb := plan -> 'steps' -> 0;
BEGIN
    IF step ->> 'on' = 'constraint'
        AND EXISTS (SELECT FROM millrace_region.foreign_keys WHERE child = shared.id AND name = step ->> 'name') THEN
        RAISE feature_not_supported USING MESSAGE = 'a foreign key to or from a regional table cannot have a comment';
    ELSIF NOT shared.regional THEN
        PERFORM millrace_region.run_verbatim(client, plan);
        RETURN '[]';
    ELSIF step IS NULL THEN
        RETURN millrace_region.run_verbatim(client, plan);
    ELSIF EXISTS (
        SELECT FROM pg_trigger
        WHERE tgname = plan ->> 'trigger'
            AND tgrelid = CASE step ->> 'on' WHEN 'stored' THEN shared.parent ELSE shared.stored END)
    THEN
        RAISE duplicate_object USING MESSAGE = format(
            'trigger "%s" for relation "%s" already exists', plan ->> 'trigger', plan -> 'relations' -> 0 ->> -1);
    END IF;
    RETURN (millrace_region.run_steps(client, plan, shared)).statements;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.run_on_index(client jsonb, plan jsonb, index regclass) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    shared millrace_region.tables := millrace_region.shared_table_of_index(index);
    step jsonb := plan -> 'steps' -> 0;
    statements jsonb;
BEGIN
    PERFORM millrace_region.is_index_name_taken(shared, plan);
    statements := millrace_region.run_statement(client, jsonb_strip_nulls(jsonb_build_object(
        'sql', concat_ws(' ', step ->> 'head', index, step ->> 'tail'),
        'indexes', CASE WHEN shared.regional THEN shared.id END)));
    RETURN CASE WHEN shared.regional THEN statements ELSE '[]' END;
END $$;

-- The other regions leave out what belongs to ordinary tables, whose foreign tables follow by themselves.
CREATE OR REPLACE FUNCTION millrace_region.run_drop(client jsonb, plan jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    head text := CASE plan ->> 'kind' WHEN 'drop_table' THEN 'DROP TABLE ' ELSE 'DROP INDEX ' END
        || CASE WHEN (plan -> 'if_exists')::boolean THEN 'IF EXISTS ' ELSE '' END;
    tail text := CASE WHEN (plan -> 'cascade')::boolean THEN ' CASCADE' ELSE '' END;
    here text;
    elsewhere text;
BEGIN
    SELECT string_agg(written, ', '), string_agg(written, ', ') FILTER (WHERE regional IS NOT false)
    INTO here, elsewhere
    FROM jsonb_array_elements(plan -> 'relations') name, millrace_region.resolve(name, client -> 'schemas') relation,
        coalesce(relation::text, millrace_region.quoted(name)) written,
        coalesce((millrace_region.shared_table(relation)).regional,
            (millrace_region.shared_table_of_index(relation)).regional) regional;
    PERFORM millrace_region.execute_as(client, head || here || tail);
    RETURN CASE WHEN elsewhere IS NULL THEN '[]'
        ELSE jsonb_build_array(jsonb_build_object('sql', head || elsewhere || tail)) END;
END $$;
