-- Takes a schema change to every region. The primary region goes first, and its row of "node" is the lock that puts all
-- changes in one order. A plan, from DdlTranslator, has these members:
--
--   kind            what sort of statement it is: see run_plan() and lead_ddl()
--   sql             the statement as Postgres can take it
--   relations       the names of what it is about, or "creates" for that of a new relation
--   steps           parts to run with the name of a table or its real partition between "head" and "tail"
--   foreign_keys    the same, around the name of the "target"
--   allows_reads    present if it only builds an index that is no key
--
-- A client can write any plan. So its SQL runs only through execute_as(), and all else is read from the catalog.

-- In the primary region.
CREATE OR REPLACE FUNCTION millrace_region.lead_ddl(client jsonb, plan jsonb, version bigint) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    wanted jsonb;
    reply jsonb;
    entry jsonb;
BEGIN
    IF NOT millrace_region.member_slots() ? (client ->> 'region') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('region "%s" is not a member', client ->> 'region'),
            HINT = 'Run ALTER DATABASE ADD REGION in a region that is.';
    END IF;
    IF plan ->> 'kind' IN ('add_region', 'drop_region') THEN
        wanted := millrace_region.plan_members(client, plan);
        IF wanted IS NULL THEN
            RETURN '{}';
        END IF;
        PERFORM millrace_region.set_members(wanted);
        RETURN jsonb_build_object(
            'new_members', wanted, 'marks', millrace_region.sequence_marks(),
            'history', CASE WHEN plan ->> 'kind' = 'add_region' THEN millrace_region.history() END);
    END IF;
    reply := millrace_region.lead_change(client, plan);
    entry := reply -> 'entry' || jsonb_build_object('creates_role', plan -> 'creates_role');
    INSERT INTO millrace_region.journal VALUES (version, CASE WHEN plan ? 'without_password'
        THEN jsonb_set(entry, ARRAY['statements', '0', 'sql'], plan -> 'without_password') ELSE entry END);
    RETURN reply;
END $$;

-- A region's part in a change. Settings that descriptions are written with are the same in all.
CREATE OR REPLACE FUNCTION millrace_region.apply_ddl(request jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET millrace.local_ddl = on SET client_min_messages = warning
SET datestyle = 'ISO, MDY' SET intervalstyle = postgres SET timezone = 'UTC' SET extra_float_digits = 3
SET bytea_output = hex SET standard_conforming_strings = on SET quote_all_identifiers = off SET default_tablespace = ''
SET jit = off AS $$
DECLARE
    here text := millrace_region.here();
    reached bigint;
    members jsonb;
    marks jsonb;
BEGIN
    IF (request ->> 'region', request ->> 'primary') <> (here, millrace_region.primary_region()) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format(
            'expected region "%s" with primary region "%s", and reached "%s" with "%s"',
            request ->> 'region', request ->> 'primary', here, millrace_region.primary_region());
    ELSIF request ? 'journal' THEN
        PERFORM millrace_region.join_regions(request);
        RETURN '{}';
    ELSIF request ? 'marks' THEN
        PERFORM millrace_region.pass_marks(request -> 'marks');
        RETURN '{}';
    END IF;
    UPDATE millrace_region.node SET version = version + 1 RETURNING version INTO reached;
    members := millrace_region.member_slots();
    IF request ? 'plan' THEN
        RETURN millrace_region.lead_ddl(request -> 'client', request -> 'plan', reached)
            || jsonb_build_object('version', reached, 'members', members);
    ELSIF (reached, members) <> ((request -> 'version')::bigint, request -> 'members') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('region "%s" does not have the schema and members of the primary region', here),
            DETAIL = format(
                'It is at version %s with members %s, and the primary at %s with %s.',
                reached - 1, members, (request -> 'version')::bigint - 1, request -> 'members');
    ELSIF request ? 'entry' THEN
        PERFORM millrace_region.follow_change(request -> 'entry');
    ELSIF request ? 'new_members' THEN
        marks := millrace_region.sequence_marks();
        IF request -> 'new_members' ? here THEN
            PERFORM millrace_region.set_members(request -> 'new_members');
        ELSE
            PERFORM millrace_region.leave_regions();
        END IF;
    END IF;
    RETURN jsonb_build_object('marks', marks);
END $$;

-- The regions are the keys of an object.
CREATE OR REPLACE FUNCTION millrace_region.tell_ddl(regions jsonb, request jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    RETURN millrace_region.tell('apply_ddl', (
        SELECT coalesce(jsonb_object_agg(
            region, request || jsonb_build_object('region', region, 'primary', millrace_region.primary_region())), '{}')
        FROM jsonb_object_keys(regions) region));
END $$;

-- In the client's region.
CREATE OR REPLACE FUNCTION millrace_region.coordinate_ddl(plan jsonb, schemas jsonb, settings jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET millrace.local_ddl = on AS $$
DECLARE
    primary_region text := millrace_region.primary_region();
    led jsonb;
    replies jsonb;
    marks jsonb;
BEGIN
    -- There, caller() is not the role that the SQL runs as.
    IF EXISTS (SELECT FROM millrace_region.executing) OR millrace_region.on_leg() THEN
        RAISE feature_not_supported USING
            MESSAGE = 'a schema change cannot start within another, or on behalf of another region';
    ELSIF plan ->> 'database' <> current_database() THEN
        RAISE feature_not_supported USING MESSAGE = format('database "%s" is not the current one', plan ->> 'database');
    END IF;
    PERFORM millrace_region.lock_everywhere(millrace_region.tables_to_lock(plan, schemas));
    led := millrace_region.tell_ddl(jsonb_build_object(primary_region, true), jsonb_build_object(
        'plan', plan,
        'client', jsonb_build_object(
            'role', millrace_region.caller(), 'schemas', schemas, 'settings', settings,
            'region', millrace_region.here())))
        -> primary_region;
    replies := millrace_region.tell_ddl((led -> 'members') - primary_region, led - ARRAY['checks', 'history', 'marks']);
    IF led ? 'new_members' THEN
        marks := jsonb_build_object('marks', (led -> 'marks') || jsonb_path_query_array(replies, '$.*.marks'));
        IF plan ->> 'kind' = 'add_region' THEN
            PERFORM millrace_region.tell_ddl(
                jsonb_build_object(plan ->> 'region', true),
                (led -> 'history') || marks
                    || jsonb_build_object('members', led -> 'new_members', 'version', led -> 'version'));
        ELSE
            PERFORM millrace_region.tell_ddl(led -> 'new_members', marks);
        END IF;
    END IF;
    PERFORM millrace_region.run_check(wanted) FROM jsonb_array_elements(led -> 'checks') wanted;
    IF led ->> 'skipped' IS NOT NULL THEN
        RAISE NOTICE USING ERRCODE = 'duplicate_table',
            MESSAGE = format('relation "%s" already exists, skipping', led ->> 'skipped');
    ELSIF plan ? 'region' AND NOT led ? 'new_members' THEN
        RAISE NOTICE 'region "%" %, skipping',
            plan ->> 'region', CASE plan ->> 'kind' WHEN 'add_region' THEN 'already exists' ELSE 'does not exist' END;
    END IF;
END $$;

-- Raises an error again, without the functions that it came through and the schemas of real partitions.
CREATE OR REPLACE FUNCTION millrace_region.raise_plainly(
    code text, message text, detail text, hint text, table_name text, column_name text, constraint_name text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    hidden text := '\mmillrace_table_\d+\.';
BEGIN
    message := regexp_replace(message, hidden, '', 'g');
    detail := regexp_replace(detail, hidden, '', 'g');
    -- An empty detail or hint would be shown as such.
    IF detail = '' AND hint = '' THEN
        RAISE USING ERRCODE = code,
            MESSAGE = message, TABLE = table_name, COLUMN = column_name, CONSTRAINT = constraint_name;
    ELSIF hint = '' THEN
        RAISE USING ERRCODE = code,
            MESSAGE = message, TABLE = table_name, COLUMN = column_name, CONSTRAINT = constraint_name,
            DETAIL = detail;
    ELSIF detail = '' THEN
        RAISE USING ERRCODE = code,
            MESSAGE = message, TABLE = table_name, COLUMN = column_name, CONSTRAINT = constraint_name,
            HINT = hint;
    END IF;
    RAISE USING ERRCODE = code,
        MESSAGE = message, TABLE = table_name, COLUMN = column_name, CONSTRAINT = constraint_name,
        DETAIL = detail, HINT = hint;
END $$;

-- It runs as the client, and with the client's search_path.
CREATE OR REPLACE PROCEDURE millrace_region.run_ddl(plan jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
    table_name text;
    column_name text;
    constraint_name text;
BEGIN
    IF millrace_region.stays_local(plan, to_jsonb(current_schemas(true)), current_schema()) THEN
        EXECUTE plan ->> 'sql';
        RETURN;
    ELSIF NOT pg_has_role('millrace_regional', 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to change the schema that the regions share',
            DETAIL = 'Only superusers and members of millrace_regional may, since their code runs in every region.',
            HINT = format('A superuser can run: GRANT millrace_regional TO %I', current_user);
    ELSIF current_user <> millrace_region.caller() THEN
        RAISE feature_not_supported USING
            MESSAGE = 'a SECURITY DEFINER function cannot change the schema that the regions share';
    END IF;
    PERFORM millrace_region.check_names(plan, to_jsonb(current_schemas(true)));
    PERFORM millrace_region.coordinate_ddl(
        plan,
        to_jsonb(ARRAY(SELECT name FROM unnest(current_schemas(false)) name WHERE name !~ '^pg_temp_')),
        (SELECT jsonb_object_agg(name, current_setting(name)) FROM unnest(millrace_region.carried_settings()) name));
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT, table_name = TABLE_NAME,
        column_name = COLUMN_NAME, constraint_name = CONSTRAINT_NAME;
    PERFORM millrace_region.raise_plainly(SQLSTATE, SQLERRM, detail, hint, table_name, column_name, constraint_name);
END $$;

REVOKE ALL ON FUNCTION millrace_region.apply_ddl, millrace_region.execute_as, millrace_region.coordinate_ddl
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION millrace_region.coordinate_ddl TO millrace_regional;
