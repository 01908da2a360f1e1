-- Event triggers. They refuse changes of shared tables that would reach this region alone, unless a trusted role has
-- set millrace.local_ddl. For other roles there is no way past, since code that they attached would run on legs.

-- A shared table, its partitions and its sequences.
CREATE OR REPLACE FUNCTION millrace_region.is_guarded(relation oid) RETURNS boolean
LANGUAGE sql STABLE RETURN EXISTS (
        SELECT FROM millrace_region.tables
        WHERE relation IN (parent, stored)
            OR (regional AND parent IN (SELECT inhparent FROM pg_inherits WHERE inhrelid = relation)))
    OR relation IN (SELECT sequence FROM millrace_region.sequences);

-- What the command that is ending has changed of a shared table, if anything.
CREATE OR REPLACE FUNCTION millrace_region.altered_shared(tag text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    IF tag IN ('GRANT', 'REVOKE') THEN
        -- These do not say what they were about.
        RETURN (
            SELECT parent::text FROM millrace_region.tables JOIN millrace_region.descriptions ON table_id = id
            WHERE description -> 'access' -> 'privileges' <> millrace_region.describe_privileges(parent) AND (
                EXISTS (SELECT FROM pg_class c WHERE oid = parent AND age(c.xmin) <= 0)
                OR EXISTS (SELECT FROM pg_attribute a WHERE attrelid = parent AND age(a.xmin) <= 0))
            LIMIT 1);
    END IF;
    RETURN (
        SELECT object_identity FROM pg_event_trigger_ddl_commands() c
        WHERE command_tag NOT IN ('COMMENT', 'REINDEX') AND CASE classid
            WHEN 'pg_namespace'::regclass THEN EXISTS (
                SELECT FROM millrace_region.tables JOIN pg_class t ON t.oid = parent WHERE relnamespace = objid)
            ELSE millrace_region.is_guarded(CASE classid
                WHEN 'pg_class'::regclass THEN coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = objid), objid)
                WHEN 'pg_constraint'::regclass THEN (SELECT conrelid FROM pg_constraint WHERE oid = objid)
                WHEN 'pg_trigger'::regclass THEN (SELECT tgrelid FROM pg_trigger WHERE oid = objid)
                WHEN 'pg_policy'::regclass THEN (SELECT polrelid FROM pg_policy WHERE oid = objid)
                WHEN 'pg_rewrite'::regclass THEN (SELECT ev_class FROM pg_rewrite WHERE oid = objid) END) END
        LIMIT 1);
END $$;

-- The index of an ordinary table has left no trace of whose it was, and concerns no other region.
CREATE OR REPLACE FUNCTION millrace_region.dropped_shared() RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT object_identity FROM pg_event_trigger_dropped_objects()
        WHERE NOT is_temporary AND (
            (classid = 'pg_class'::regclass AND millrace_region.is_guarded(objid))
            OR schema_name IN (SELECT millrace_region.schema_of(id) FROM millrace_region.tables)
            OR (original AND object_type IN ('trigger', 'policy', 'rule')
                AND millrace_region.is_guarded(to_regclass(format('%I.%I', address_names[1], address_names[2])))))
        LIMIT 1);
END $$;

-- A shared table that the command has made another table reference or inherit from, so that writes reach that one too.
-- A trusted role may do so with an ordinary table.
CREATE OR REPLACE FUNCTION millrace_region.attached_shared(is_trusted boolean) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT t.parent::text FROM pg_event_trigger_ddl_commands() c, LATERAL (
            SELECT confrelid FROM pg_constraint k WHERE conrelid = c.objid AND contype = 'f' AND age(k.xmin) <= 0
            UNION ALL
            SELECT inhparent FROM pg_inherits i WHERE inhrelid = c.objid AND age(i.xmin) <= 0) attached (relation)
        JOIN millrace_region.tables t ON relation IN (t.parent, t.stored)
        WHERE c.classid = 'pg_class'::regclass AND (t.regional OR NOT is_trusted)
        LIMIT 1);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.guard_ddl() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    is_trusted boolean := pg_has_role(millrace_region.caller(), 'millrace_regional', 'USAGE');
    object text;
BEGIN
    IF is_trusted
        AND 'on' IN (current_setting('millrace.local_ddl', true), current_setting('millrace.setting_identity', true))
    THEN
        RETURN;
    END IF;
    object := CASE tg_event WHEN 'sql_drop' THEN millrace_region.dropped_shared()
        ELSE coalesce(millrace_region.altered_shared(tg_tag), millrace_region.attached_shared(is_trusted)) END;
    IF object IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('%s would change %s in region %s alone', tg_tag, object, millrace_region.here()),
            HINT = 'Send it to Millrace''s SQL port as a statement of its own, outside any DO block or function.';
    END IF;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.watch_statement() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    client jsonb := (SELECT to_jsonb(e) FROM millrace_region.executing e);
BEGIN
    IF client IS NULL THEN
        RETURN;
    ELSIF tg_event = 'table_rewrite' THEN
        -- A new column is about to be filled from its new sequence.
        PERFORM millrace_region.interleave(sequence, NULL) FROM (
            SELECT sequence FROM millrace_region.tables, millrace_region.sequences_of(parent)
            WHERE regional AND stored = pg_event_trigger_table_rewrite_oid() OFFSET 0) used
        WHERE millrace_region.share_sequence(client, sequence);
    ELSIF tg_tag LIKE 'CREATE %' THEN
        INSERT INTO millrace_region.objects (class, object)
        SELECT classid, objid FROM pg_event_trigger_ddl_commands()
        WHERE NOT in_extension AND command_tag = tg_tag
            AND object_type NOT IN ('table', 'foreign table', 'index', 'sequence', 'view', 'trigger', 'policy', 'rule')
        ON CONFLICT DO NOTHING;
    END IF;
END $$;

DO $$
DECLARE
    wanted record;
BEGIN
    FOR wanted IN SELECT * FROM (VALUES
        ('millrace_region_guard', 'ddl_command_end', 'guard_ddl'),
        ('millrace_region_guard_drop', 'sql_drop', 'guard_ddl'),
        ('millrace_region_create', 'ddl_command_end', 'watch_statement'),
        ('millrace_region_rewrite', 'table_rewrite', 'watch_statement')) t (name, event, function)
        WHERE name NOT IN (SELECT evtname FROM pg_event_trigger)
    LOOP
        EXECUTE format(
            'CREATE EVENT TRIGGER %1$I ON %2$s EXECUTE FUNCTION millrace_region.%3$I(); '
                || 'ALTER EVENT TRIGGER %1$I ENABLE ALWAYS',
            wanted.name, wanted.event, wanted.function);
    END LOOP;
END $$;
