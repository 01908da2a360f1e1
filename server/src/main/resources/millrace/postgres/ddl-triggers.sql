-- Has every schema change written to the DDL log. Only a superuser, or the like, may run this.
CREATE OR REPLACE FUNCTION millrace.capture_ddl() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $capture$
DECLARE
    touched oid[];
    views oid[];
    made oid[] := '{}';
BEGIN
    IF current_setting('millrace.setting_identity', true) = 'on' THEN
        RETURN; -- one of the log's own commands
    END IF;
    -- These define no table. What they drop by CASCADE is an event of its own.
    IF tg_event = 'ddl_command_end' AND tg_tag ~ '^(GRANT|REVOKE|[A-Z]+ (FUNCTION|TRIGGER))$' THEN
        RETURN;
    END IF;
    IF tg_event = 'table_rewrite' THEN
        -- This bit stands for a change of type. The mark lasts to the end of the transaction.
        IF pg_event_trigger_table_rewrite_reason() & 4 <> 0 THEN
            PERFORM set_config('millrace.retyped', 'on', true);
        END IF;
        RETURN;
    END IF;
    IF tg_event = 'sql_drop' THEN
        views := ARRAY(SELECT objid FROM pg_event_trigger_dropped_objects() WHERE object_type = 'view' AND NOT is_temporary);
    ELSE
        views := ARRAY(SELECT objid FROM pg_event_trigger_ddl_commands()
            WHERE object_type IN ('view', 'view column') AND command_tag IN ('CREATE VIEW', 'ALTER VIEW', 'ALTER TABLE')
                AND schema_name IS DISTINCT FROM 'pg_temp');
    END IF;
    IF tg_event = 'sql_drop' THEN
        touched := ARRAY(
            SELECT objid FROM pg_event_trigger_dropped_objects()
            WHERE classid = 'pg_class'::regclass AND object_type IN ('table', 'table column') AND NOT is_temporary);
    ELSE
        made := ARRAY(SELECT objid FROM pg_event_trigger_ddl_commands()
            WHERE command_tag = 'CREATE TABLE' AND object_type = 'table');
        touched := ARRAY(
            WITH RECURSIVE command AS (
                SELECT * FROM pg_event_trigger_ddl_commands() WHERE schema_name IS DISTINCT FROM 'pg_temp'),
            -- Whatever is built from an altered type, schema or table: arrays, domains, composites, then tables.
            reached(classid, objid) AS (
                SELECT classid, objid FROM command
                WHERE classid IN ('pg_class'::regclass, 'pg_type'::regclass, 'pg_namespace'::regclass)
                UNION
                SELECT d.classid, d.objid
                FROM reached r JOIN pg_depend d ON d.refclassid = r.classid AND d.refobjid = r.objid
                WHERE d.classid IN ('pg_class'::regclass, 'pg_type'::regclass))
            SELECT c.oid FROM reached r JOIN pg_class c ON c.oid = r.objid
            WHERE r.classid = 'pg_class'::regclass AND c.relkind IN ('r', 'p', 'f'));
    END IF;
    PERFORM millrace.log_ddl(touched, views, made, current_setting('millrace.retyped', true) IS DISTINCT FROM 'on');
EXCEPTION WHEN OTHERS THEN
    -- A migration must never fail on our account. Polling will find the change.
    RAISE WARNING 'Millrace could not log this schema change: %', SQLERRM;
END
$capture$;

DO $install$
DECLARE
    wanted record;
BEGIN
    FOR wanted IN SELECT * FROM (VALUES
        ('millrace_ddl', 'ddl_command_end'), ('millrace_drop', 'sql_drop'), ('millrace_rewrite', 'table_rewrite')) t(name, event)
    LOOP
        IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = wanted.name) THEN
            EXECUTE format('CREATE EVENT TRIGGER %I ON %s EXECUTE FUNCTION millrace.capture_ddl()', wanted.name, wanted.event);
        END IF;
        -- Otherwise session_replication_role = replica would silence it.
        EXECUTE format('ALTER EVENT TRIGGER %I ENABLE ALWAYS', wanted.name);
    END LOOP;
END
$install$;
