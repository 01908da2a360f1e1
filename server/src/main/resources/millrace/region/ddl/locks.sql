-- Lets a schema change wait for a table's users without a deadlock.
--
-- Clients come in through a table's parent, and go on to its real partitions in any region. So a change first locks the
-- parents in every region, which lets those who are inside finish, and touches no real partition until they have.

-- The tables that a plan is about, and those whose foreign keys are checked against them.
CREATE OR REPLACE FUNCTION millrace_region.tables_to_lock(plan jsonb, schemas jsonb) RETURNS int[]
LANGUAGE sql STABLE AS $$
    WITH named AS (
        SELECT t.id
        FROM jsonb_array_elements(
                coalesce(plan -> 'relations', '[]') || jsonb_path_query_array(plan, '$.foreign_keys[*].target')) name,
            millrace_region.resolve(name, schemas) relation
        JOIN millrace_region.tables t ON t.parent = relation OR t.id = (millrace_region.shared_table_of_index(relation)).id
        WHERE (t.regional OR plan ->> 'kind' IN ('alter_table', 'drop_table') OR plan ? 'region_column')
            AND NOT plan ? 'allows_reads' AND millrace_region.resolve_new(plan -> 'creates', schemas) IS NULL)
    SELECT ARRAY(
        SELECT id FROM named
        UNION SELECT unnest(ARRAY[child, parent]) FROM millrace_region.foreign_keys JOIN named ON id IN (child, parent)
        UNION SELECT id FROM millrace_region.tables WHERE regional AND plan ? 'region')
$$;

-- Locks the ways into some tables from this region. Clients take them in any order, so a wait with some of them held
-- gives way before Postgres would look for a deadlock, and the next attempt starts with the one that was busy.
CREATE OR REPLACE FUNCTION millrace_region.lock_tables(ids int[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    attempts CONSTANT int := 8;
    patience text := current_setting('lock_timeout');
    brief text := (SELECT greatest(setting::int / 2, 1) FROM pg_settings WHERE name = 'deadlock_timeout');
    wanted regclass[] := ARRAY(
        -- In the primary region an ordinary table is what other regions' clients go on to.
        SELECT parent FROM millrace_region.tables WHERE id = ANY (ids) AND stored IS DISTINCT FROM parent ORDER BY id)
        || ARRAY(
            SELECT proposal FROM unnest(ids) id, unnest('{proposed, overriding, written}'::text[]) kind,
                to_regclass(format('millrace_region."%s %s"', kind, id)) proposal
            WHERE proposal IS NOT NULL);
    relation regclass;
BEGIN
    FOR attempt IN 1 .. attempts LOOP
        BEGIN
            FOREACH relation IN ARRAY wanted LOOP
                -- LOCK refuses a foreign table, so that gets a change which changes nothing.
                EXECUTE format(
                    CASE WHEN relation IN (SELECT ftrelid FROM pg_foreign_table)
                        THEN 'ALTER FOREIGN TABLE %s SET WITHOUT OIDS' ELSE 'LOCK TABLE ONLY %s' END,
                    relation);
                PERFORM set_config('lock_timeout', brief, true) WHERE attempt < attempts;
            END LOOP;
            PERFORM set_config('lock_timeout', patience, true);
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            IF relation = wanted[1] OR attempt = attempts THEN
                RAISE;
            END IF;
            wanted := relation || array_remove(wanted, relation);
        END;
    END LOOP;
END $$;

-- A region's part, for the "tables" of a request, with no wait longer than its "wait_ms". The primary region's comes
-- first, so that changes take their turns before they lock anything else.
CREATE OR REPLACE FUNCTION millrace_region.lock_for_ddl(request jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET millrace.local_ddl = on SET jit = off AS $$
DECLARE
    patience int := (SELECT setting FROM pg_settings WHERE name = 'lock_timeout');
BEGIN
    PERFORM FROM millrace_region.node FOR NO KEY UPDATE;
    PERFORM set_config('lock_timeout', coalesce(least(nullif(patience, 0), (request ->> 'wait_ms')::int), 0)::text, true);
    PERFORM millrace_region.lock_tables(ARRAY(SELECT id::int FROM jsonb_array_elements(request -> 'tables') id));
    PERFORM set_config('lock_timeout', patience::text, true);
    RETURN millrace_region.member_slots();
END $$;

-- In the client's region. A leg's first write to a real partition reads its bounds under a lock on the parent, so a
-- client that the change waits for may be waiting for it in turn. The change therefore lets go a few times.
CREATE OR REPLACE FUNCTION millrace_region.lock_everywhere(ids int[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    primary_region text := millrace_region.primary_region();
    request jsonb := jsonb_build_object('tables', ids);
    members jsonb;
    wait_ms int;
BEGIN
    IF ids = '{}' THEN
        RETURN;
    END IF;
    FOREACH wait_ms IN ARRAY ARRAY[1000, 1000, 2000, 2000, NULL] LOOP
        members := NULL;
        BEGIN
            members := millrace_region.tell('lock_for_ddl', jsonb_build_object(primary_region, request)) -> primary_region;
            PERFORM millrace_region.tell(
                'lock_for_ddl', coalesce(jsonb_object_agg(region, request || jsonb_build_object('wait_ms', wait_ms)), '{}'))
            FROM jsonb_object_keys(members - primary_region) region;
            RETURN;
        EXCEPTION WHEN lock_not_available OR serialization_failure THEN
            IF members IS NULL OR wait_ms IS NULL THEN
                RAISE;
            END IF;
        END;
    END LOOP;
END $$;
