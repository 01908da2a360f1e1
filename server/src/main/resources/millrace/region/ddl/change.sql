-- One schema change. The primary region decides what it is and writes an entry, which the others follow and the
-- journal keeps:
--
--   client        the role, schemas and settings that users' SQL runs with
--   relations     as in the plan, with "creates" and "cascade"
--   opened        the ids of tables to clear before the statements
--   statements    see statements.sql
--   dropped       the ids of tables that are gone
--   mirrors       the ordinary tables that differ, described before and after
--   names         for regional tables by id, the names that Postgres chose
--   unlinked      foreign keys that are gone, and "linked" for those that are new
--   sequences     those that are new or altered
--   creates_role  the name of the role that it creates, in the journal
--   touched       the ids of tables to refresh even if they look the same

-- Forgets what a statement has dropped, perhaps by CASCADE, and gives the ids of the tables among it.
CREATE OR REPLACE FUNCTION millrace_region.forget_dropped() RETURNS int[]
LANGUAGE plpgsql AS $$
DECLARE
    dropped int[] :=
        ARRAY(SELECT id FROM millrace_region.tables WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = parent));
    gone int;
BEGIN
    DELETE FROM millrace_region.foreign_keys f USING millrace_region.tables c, millrace_region.tables p
    WHERE c.id = f.child AND p.id = f.parent AND NOT (
        child_columns <@ ARRAY(SELECT attname::text COLLATE "default" FROM pg_attribute WHERE attrelid = c.parent)
        AND parent_columns <@ ARRAY(
            SELECT attname::text COLLATE "default" FROM pg_attribute WHERE attrelid = p.parent));
    DELETE FROM millrace_region.foreign_keys WHERE ARRAY[child, parent] && dropped;
    FOREACH gone IN ARRAY dropped LOOP
        EXECUTE format('DROP SCHEMA IF EXISTS %I CASCADE', millrace_region.schema_of(gone));
    END LOOP;
    DELETE FROM millrace_region.tables WHERE id = ANY (dropped);
    DELETE FROM millrace_region.moves WHERE table_id = ANY (dropped);
    DELETE FROM millrace_region.sequences WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = sequence);
    DELETE FROM millrace_region.views WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = view);
    RETURN dropped;
END $$;

-- Derives all anew for the tables that have changed or are named, and for those whose foreign keys lead to a new shape.
CREATE OR REPLACE FUNCTION millrace_region.reconcile(client jsonb, named int[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    touched int[] := named || ARRAY(
        SELECT unnest(ARRAY[id, child, parent]) FROM millrace_region.changed_tables()
        LEFT JOIN millrace_region.foreign_keys ON id IN (child, parent) AND before - 'access' <> after - 'access');
BEGIN
    -- Not every statement names the tables that it changes.
    PERFORM millrace_region.lock_tables(
        ARRAY(SELECT id FROM millrace_region.tables WHERE id = ANY (touched) AND regional));
    -- The ledger spells keys as they were. No move is under way, and such a change makes every mirror anew.
    DELETE FROM millrace_region.moves WHERE table_id IN (
        SELECT id FROM millrace_region.tables t JOIN millrace_region.descriptions d ON d.table_id = id
        WHERE id = ANY (touched) AND regional AND EXISTS (
            SELECT c -> 'name', c -> 'type' FROM jsonb_array_elements(description -> 'columns') c
            EXCEPT SELECT c -> 'name', c -> 'type' FROM jsonb_array_elements(millrace_region.describe_columns(parent)) c));
    PERFORM millrace_region.connect();
    PERFORM millrace_region.place_partitions(client, t)
    FROM (SELECT t FROM millrace_region.tables t WHERE id = ANY (touched) AND regional ORDER BY id) placed;
    PERFORM millrace_region.refresh(id)
    FROM (SELECT id FROM millrace_region.tables WHERE id = ANY (touched) ORDER BY id) refreshed;
    PERFORM millrace_region.undo_default_privileges(id) FROM millrace_region.tables WHERE id = ANY (touched);
    INSERT INTO millrace_region.descriptions
    SELECT id, millrace_region.describe(t) FROM millrace_region.tables t WHERE id = ANY (touched)
    ON CONFLICT (table_id) DO UPDATE SET description = excluded.description;
END $$;

-- The shared tables that a plan alters or drops, or drops an index of.
CREATE OR REPLACE FUNCTION millrace_region.tables_to_open(client jsonb, plan jsonb) RETURNS int[]
LANGUAGE sql STABLE RETURN ARRAY(
    SELECT id FROM millrace_region.tables
    WHERE plan ->> 'kind' IN ('alter_table', 'drop_table', 'drop_index') AND id IN (
        SELECT coalesce((millrace_region.shared_table(named)).id, (millrace_region.shared_table_of_index(named)).id)
        FROM millrace_region.named_relations(plan, client -> 'schemas') named)
    ORDER BY id);

-- Gives the statements for the other regions, a notice for a client in one, and foreign keys as run_steps() does.
CREATE OR REPLACE FUNCTION millrace_region.run_plan(
    client jsonb, plan jsonb, OUT statements jsonb, OUT skipped text, OUT unchecked oid[], OUT rechecked oid[])
LANGUAGE plpgsql AS $$
DECLARE
    kind text := plan ->> 'kind';
    relation regclass := (SELECT millrace_region.named_relations(plan, client -> 'schemas') LIMIT 1);
    shared millrace_region.tables := millrace_region.shared_table(relation);
    step jsonb := plan -> 'steps' -> 0;
BEGIN
    statements := '[]';
    IF EXISTS (
        SELECT FROM jsonb_array_elements(plan -> 'sources') source
        WHERE (millrace_region.shared_table(millrace_region.resolve(source, client -> 'schemas'))).regional)
    THEN
        RAISE feature_not_supported USING MESSAGE = 'a regional table cannot be named by LIKE, INHERITS or PARTITION';
    END IF;
    IF kind = 'create_table' AND relation IS NULL THEN
        statements := millrace_region.create_table(client, plan);
    ELSIF kind = 'create_table' THEN
        IF NOT (plan -> 'if_not_exists')::boolean THEN
            RAISE duplicate_table USING MESSAGE = format('relation "%s" already exists', plan -> 'creates' ->> -1);
        END IF;
        skipped := plan -> 'creates' ->> -1;
    ELSIF kind = 'share_table' THEN
        relation := millrace_region.resolve(plan -> 'shares', client -> 'schemas');
        IF relation IS NULL THEN
            RAISE undefined_table USING MESSAGE = format(
                'relation "%s" does not exist in the primary region', plan -> 'shares' ->> -1);
        END IF;
        PERFORM millrace_region.share_table(client, relation);
    ELSIF kind IN ('drop_table', 'drop_index') THEN
        statements := millrace_region.run_drop(client, plan);
    ELSIF kind = 'on_database' THEN
        statements := millrace_region.run_statement(
            client, jsonb_build_object('sql', step -> 'head', 'after_database', step -> 'tail'));
    ELSIF (millrace_region.shared_table_of_index(relation)).id IS NOT NULL AND kind IN ('on_index', 'alter_table') THEN
        statements := millrace_region.run_on_index(client, plan, relation);
    ELSIF shared.id IS NULL OR kind NOT IN ('on_table', 'alter_table') THEN
        statements := millrace_region.run_verbatim(client, plan);
    ELSIF kind = 'on_table' AND millrace_region.is_index_name_taken(shared, plan) THEN
        skipped := plan ->> 'index';
    ELSIF kind = 'on_table' THEN
        statements := millrace_region.run_on_table(client, plan, shared);
    ELSIF shared.regional OR millrace_region.has_regional_target(client, plan)
        OR EXISTS (SELECT FROM millrace_region.foreign_keys WHERE child = shared.id)
    THEN
        SELECT * INTO statements, unchecked, rechecked FROM millrace_region.run_steps(client, plan, shared);
    ELSE
        PERFORM millrace_region.run_verbatim(client, plan);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.unique_indexes() RETURNS TABLE (index oid, table_id int, name text)
LANGUAGE sql STABLE AS $$
    SELECT indexrelid, id, relname FROM millrace_region.tables JOIN pg_index ON indrelid = stored
    JOIN pg_class c ON c.oid = indexrelid WHERE regional AND indisunique
$$;

CREATE OR REPLACE FUNCTION millrace_region.foreign_key_rows() RETURNS jsonb[]
LANGUAGE sql STABLE RETURN ARRAY(SELECT to_jsonb(f) FROM millrace_region.foreign_keys f);

-- In the primary region. Gives the entry, and what the client's region has left to do.
CREATE OR REPLACE FUNCTION millrace_region.lead_change(client jsonb, plan jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    opened int[] := millrace_region.tables_to_open(client, plan);
    old_tables int[] := ARRAY(SELECT id FROM millrace_region.tables);
    old_indexes oid[] := ARRAY(SELECT index FROM millrace_region.unique_indexes());
    old_references jsonb[] := millrace_region.foreign_key_rows();
    new_references jsonb[];
    lent oid[];
    result record;
    checks jsonb[];
    entry jsonb;
    touched int[];
BEGIN
    PERFORM millrace_region.refuse_local(plan, client);
    PERFORM millrace_region.require_owner(client, parent) FROM millrace_region.tables WHERE id = ANY (opened)
        -- A schema's owner may drop what is in it.
        AND NOT (plan ->> 'kind' <> 'alter_table' AND EXISTS (
            SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE c.oid = parent AND pg_has_role(client ->> 'role', nspowner, 'USAGE')));
    PERFORM millrace_region.open_table(t) FROM unnest(opened) id JOIN millrace_region.tables t USING (id);
    lent := ARRAY(SELECT millrace_region.lend_references(opened));
    SELECT * INTO result FROM millrace_region.run_plan(client, plan);
    checks := ARRAY(
        SELECT c FROM millrace_region.collect_references(
            opened, ARRAY(SELECT unnest(lent || result.unchecked) EXCEPT SELECT unnest(result.rechecked))) c
        WHERE (c -> 'tables' -> 0)::int = ANY (old_tables));
    entry := jsonb_build_object('dropped', millrace_region.forget_dropped());
    new_references := millrace_region.foreign_key_rows();
    entry := entry || jsonb_build_object(
        'client', client,
        'relations', coalesce(plan -> 'relations', '[]'),
        'creates', CASE WHEN result.skipped IS NULL THEN plan -> 'creates' END,
        'cascade', coalesce(plan -> 'cascade', 'false'),
        'opened', opened,
        'statements', result.statements,
        'mirrors', ARRAY(SELECT to_jsonb(c) FROM millrace_region.changed_tables() c WHERE NOT regional ORDER BY id),
        'names', (
            SELECT coalesce(jsonb_object_agg(id, millrace_region.chosen_names(t)), '{}') FROM millrace_region.tables t
            WHERE regional AND (id = ANY (opened) OR id <> ALL (old_tables))),
        'unlinked', ARRAY(SELECT unnest(old_references) EXCEPT SELECT unnest(new_references)),
        'linked', ARRAY(SELECT unnest(new_references) EXCEPT SELECT unnest(old_references)));
    touched := opened
        || ARRAY(
            SELECT (reference -> side)::int
            FROM jsonb_array_elements((entry -> 'unlinked') || (entry -> 'linked')) reference,
                unnest(ARRAY['child', 'parent']) side)
        || ARRAY(SELECT id::int FROM unnest(checks) c, jsonb_array_elements(c -> 'tables') id);
    PERFORM millrace_region.share_sequence(client, sequence)
    FROM millrace_region.tables t, millrace_region.sequences_of(parent);
    entry := entry || jsonb_build_object('touched', touched, 'sequences', millrace_region.announce_sequences());
    PERFORM millrace_region.reconcile(client, touched);
    RETURN jsonb_build_object('entry', entry, 'skipped', result.skipped, 'checks', ARRAY(
        SELECT millrace_region.key_check(k) FROM millrace_region.keys k
        JOIN millrace_region.unique_indexes() USING (table_id, name)
        WHERE global AND index <> ALL (old_indexes) AND table_id = ANY (old_tables)) || checks);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.follow_change(entry jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    client jsonb := entry -> 'client';
    behavior text := CASE WHEN (entry -> 'cascade')::boolean THEN 'CASCADE' ELSE 'RESTRICT' END;
    doomed text;
BEGIN
    PERFORM millrace_region.refuse_local(entry, client);
    PERFORM millrace_region.open_table(t)
    FROM jsonb_array_elements(entry -> 'opened') opened JOIN millrace_region.tables t ON id = opened::int;
    PERFORM millrace_region.run_statement(client, statement) FROM jsonb_array_elements(entry -> 'statements') statement;
    SELECT string_agg(parent::text, ', ') INTO doomed FROM millrace_region.tables
    JOIN pg_foreign_table ON ftrelid = parent
    WHERE entry -> 'dropped' @> to_jsonb(id);
    IF doomed IS NOT NULL THEN
        EXECUTE format('DROP FOREIGN TABLE %s %s', doomed, behavior);
    END IF;
    PERFORM millrace_region.mirror(client, id, before, after, behavior)
    FROM jsonb_to_recordset(entry -> 'mirrors') mirrors (id int, before jsonb, after jsonb);
    PERFORM millrace_region.take_names(t, value) FROM jsonb_each(entry -> 'names')
    JOIN millrace_region.tables t ON id = key::int;
    DELETE FROM millrace_region.foreign_keys f
        USING jsonb_populate_recordset(NULL::millrace_region.foreign_keys, entry -> 'unlinked') gone
    WHERE (f.child, f.name) = (gone.child, gone.name);
    INSERT INTO millrace_region.foreign_keys
    SELECT * FROM jsonb_populate_recordset(NULL::millrace_region.foreign_keys, entry -> 'linked');
    PERFORM millrace_region.forget_dropped();
    PERFORM millrace_region.follow_sequence(announced) FROM jsonb_array_elements(entry -> 'sequences') announced;
    PERFORM millrace_region.reconcile(client, ARRAY(SELECT id::int FROM jsonb_array_elements(entry -> 'touched') id));
END $$;
