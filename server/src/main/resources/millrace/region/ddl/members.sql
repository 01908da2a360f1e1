-- Adds and removes regions. Members are written as an object of names and slots.

CREATE OR REPLACE FUNCTION millrace_region.member_slots() RETURNS jsonb
LANGUAGE sql STABLE RETURN (SELECT jsonb_object_agg(name, slot) FROM millrace_region.members);

CREATE OR REPLACE FUNCTION millrace_region.show_regions()
RETURNS TABLE (region text, is_primary boolean, is_local boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT name, name = millrace_region.primary_region(), name = millrace_region.here()
    FROM unnest(millrace_region.regions()) name
$$;

CREATE OR REPLACE FUNCTION millrace_region.set_members(wanted jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- Those who read a table have planned with its partitions, so they finish first.
    PERFORM millrace_region.open_table(t)
    FROM (SELECT t FROM millrace_region.tables t WHERE regional ORDER BY id) opened;
    -- A region that joins may have a new database, whose epochs start again.
    DELETE FROM millrace_region.markers WHERE NOT (wanted ? region AND millrace_region.member_slots() ? region);
    DELETE FROM millrace_region.members;
    INSERT INTO millrace_region.members SELECT key, value::int FROM jsonb_each(wanted);
    -- Their other halves are gone. A search would wait for an 'in', and nothing would release one for pruning.
    DELETE FROM millrace_region.moves WHERE NOT wanted ? other_region;
    PERFORM millrace_region.reconcile(
        jsonb_build_object('role', current_user), ARRAY(SELECT id FROM millrace_region.tables WHERE regional));
END $$;

-- In the primary region. Gives the new members, or null if there is nothing to do.
CREATE OR REPLACE FUNCTION millrace_region.plan_members(client jsonb, plan jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    region text := plan ->> 'region';
    members jsonb := millrace_region.member_slots();
    adds boolean := plan ->> 'kind' = 'add_region';
    free_slot int :=
        (SELECT min(n) FROM generate_series(0, 15) n WHERE n NOT IN (SELECT slot FROM millrace_region.members));
BEGIN
    IF NOT pg_has_role(client ->> 'role', (SELECT datdba FROM pg_database WHERE datname = current_database()), 'USAGE')
    THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of database %s', current_database());
    ELSIF members ? region = adds AND (plan -> 'optional')::boolean THEN
        RETURN NULL;
    ELSIF members ? region AND adds THEN
        RAISE duplicate_object USING MESSAGE = format('region "%s" already exists', region);
    ELSIF NOT members ? region AND NOT adds THEN
        RAISE undefined_object USING MESSAGE = format('region "%s" does not exist', region);
    ELSIF adds AND free_slot IS NULL THEN
        RAISE program_limit_exceeded USING MESSAGE = 'there can be at most 16 regions';
    ELSIF region = millrace_region.primary_region() THEN
        RAISE feature_not_supported USING
            MESSAGE = format('region "%s" is the primary region, and cannot be dropped', region);
    ELSIF region = client ->> 'region' THEN
        RAISE object_in_use USING MESSAGE = format('region "%s" cannot be dropped from its own SQL port', region),
            HINT = 'Connect to another region.';
    END IF;
    RETURN CASE WHEN adds THEN members || jsonb_build_object(region, free_slot) ELSE members - region END;
END $$;

-- What a new region needs. The journal holds no passwords, so their hashes come from the catalog.
CREATE OR REPLACE FUNCTION millrace_region.history() RETURNS jsonb
LANGUAGE sql STABLE RETURN jsonb_build_object(
    'journal', ARRAY(SELECT entry FROM millrace_region.journal ORDER BY version),
    'passwords', (SELECT jsonb_object_agg(rolname, rolpassword) FROM pg_authid WHERE rolpassword IS NOT NULL));

-- Postgres lets no transaction use a label that it has added to an enum, and the whole journal is replayed in one. Its
-- reason is that an index could outlive the label, but here every table is new too. It knows such a label by its OID,
-- so each gets another. An odd one says nothing of the label's order.
CREATE OR REPLACE FUNCTION millrace_region.replay(entry jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    old_types oid[] := ARRAY(SELECT oid FROM pg_type WHERE typtype = 'e');
    old_labels oid[] := ARRAY(SELECT oid FROM pg_enum);
    added oid;
    unused oid;
BEGIN
    PERFORM millrace_region.follow_change(jsonb_set(entry, ARRAY['client', 'settings', 'client_min_messages'], '"error"'));
    FOR added IN SELECT oid FROM pg_enum WHERE enumtypid = ANY (old_types) AND oid <> ALL (old_labels) LOOP
        LOOP
            unused := pg_nextoid('pg_enum', 'oid', 'pg_enum_oid_index');
            EXIT WHEN unused::bigint % 2 = 1;
        END LOOP;
        UPDATE pg_enum SET oid = unused WHERE oid = added;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.join_regions(request jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    old_roles oid[] := ARRAY(SELECT oid FROM pg_roles);
    entry jsonb;
    statement text;
BEGIN
    IF (SELECT version FROM millrace_region.node FOR UPDATE) <> 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the database of region "%s" already has a shared schema', millrace_region.here()),
            HINT = 'Start its node on a new database.';
    END IF;
    DELETE FROM millrace_region.markers;
    -- Its epochs go on rising, in case word of an old one is still on its way.
    UPDATE millrace_region.gates SET state = 'closed', epoch = epoch + 1;
    PERFORM millrace_region.set_members(request -> 'members');
    FOR entry IN SELECT * FROM jsonb_array_elements(request -> 'journal') LOOP
        -- A role belongs to the cluster, which may have it already.
        CONTINUE WHEN EXISTS (SELECT FROM pg_roles WHERE rolname = entry ->> 'creates_role');
        PERFORM millrace_region.replay(entry);
    END LOOP;
    -- A region that comes back has kept its roles, and missed any change of their passwords.
    FOR statement IN
        SELECT format('ALTER ROLE %I PASSWORD %L', rolname, request -> 'passwords' ->> rolname) FROM pg_roles
        WHERE request -> 'passwords' ? rolname AND rolname <> session_user AND (
            oid <> ALL (old_roles) OR request -> 'journal' @> jsonb_build_array(jsonb_build_object('creates_role', rolname)))
    LOOP
        EXECUTE statement;
    END LOOP;
    PERFORM millrace_region.pass_marks(request -> 'marks');
    PERFORM millrace_region.mark(id, name, 0, true) FROM millrace_region.tables, millrace_region.members
    WHERE regional AND name <> millrace_region.here();
    UPDATE millrace_region.node SET version = (request -> 'version')::bigint;
END $$;

-- Drops the shared schema, so that no client reads an outdated one and the region can join again.
CREATE OR REPLACE FUNCTION millrace_region.leave_regions() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    shared millrace_region.tables;
    occupied boolean;
    object record;
BEGIN
    FOR shared IN SELECT * FROM millrace_region.tables WHERE regional ORDER BY id LOOP
        PERFORM millrace_region.open_table(shared);
        EXECUTE format('SELECT EXISTS (SELECT FROM %s)', shared.stored) INTO occupied;
        IF occupied THEN
            RAISE dependent_objects_still_exist USING
                MESSAGE = format(
                    'cannot drop region "%s" because it holds rows of table %s', millrace_region.here(), shared.parent),
                HINT = 'Delete them, or move them to another region.';
        END IF;
    END LOOP;
    FOR object IN
        SELECT (pg_identify_object('pg_class'::regclass, relation, 0)).* FROM (
            SELECT parent FROM millrace_region.tables
            UNION ALL SELECT view FROM millrace_region.views
            UNION ALL SELECT sequence FROM millrace_region.sequences) relations (relation)
    LOOP
        CONTINUE WHEN object.identity IS NULL;
        EXECUTE format('DROP %s IF EXISTS %s CASCADE', object.type, object.identity);
    END LOOP;
    PERFORM millrace_region.forget_dropped();
    FOR object IN
        SELECT i.* FROM millrace_region.objects o, pg_identify_object(class, o.object, 0) i
        WHERE identity IS NOT NULL AND (schema ~ '^(pg_catalog|millrace.*)$') IS NOT true ORDER BY number DESC
    LOOP
        BEGIN
            EXECUTE format('DROP %s IF EXISTS %s', object.type, object.identity);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            NULL; -- Something of this region's own needs it.
        END;
    END LOOP;
    DELETE FROM millrace_region.objects;
    PERFORM millrace_region.set_members(jsonb_build_object(millrace_region.here(), 0));
    UPDATE millrace_region.node SET version = 0;
END $$;
