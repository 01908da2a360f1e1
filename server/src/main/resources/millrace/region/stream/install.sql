-- What lets regions follow each other. Run at every start, so it locks no table that is already as it should be.
CREATE SCHEMA IF NOT EXISTS millrace_mirror;

-- How far each mirror has followed each region. It changes in the transactions that change the mirror.
CREATE TABLE IF NOT EXISTS millrace_mirror.sources (
    parent oid,
    region text,
    table_id int NOT NULL,
    -- The cluster, timeline and database that were followed.
    origin text NOT NULL,
    -- This database's own timeline. On another, commits may be lost for which slots have been confirmed.
    timeline text NOT NULL DEFAULT left(pg_walfile_name(pg_current_wal_lsn()), 8),
    -- The table as the region had it at that position, or null if its rows must be loaded again.
    definition text,
    position bigint NOT NULL,
    PRIMARY KEY (parent, region)
);

-- Which regions mirror an ordinary table of this one. A token lets a region give up just the interest that it has seen.
CREATE TABLE IF NOT EXISTS millrace_mirror.followers (
    table_id int,
    region text,
    token uuid NOT NULL DEFAULT gen_random_uuid(),
    PRIMARY KEY (table_id, region)
);

-- Slots are common to a cluster's databases, and their names cannot hold a hyphen.
CREATE OR REPLACE FUNCTION millrace_mirror.slot_prefix() RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('millrace_%s_', oid) FROM pg_database WHERE datname = current_database()
$$;

CREATE OR REPLACE FUNCTION millrace_mirror.slot_of(follower text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT millrace_mirror.slot_prefix() || replace(follower, '-', '_')
        || CASE WHEN follower LIKE '%-%' THEN '_' || left(encode(sha256(convert_to(follower, 'UTF8')), 'hex'), 8) ELSE '' END
$$;

-- Makes the stream carry a shared table with whole old rows. Its lock ends every earlier writer.
CREATE OR REPLACE FUNCTION millrace_mirror.publish(stored regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    outer_setting text := coalesce(current_setting('millrace.local_ddl', true), '');
    partial regclass[] := ARRAY(
        SELECT oid FROM pg_class WHERE relkind = 'r' AND relreplident <> 'f'
            AND oid IN (SELECT stored UNION SELECT relid FROM pg_partition_tree(stored)));
    listed boolean := EXISTS (
        SELECT FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
        WHERE p.pubname = 'millrace_regions' AND r.prrelid = stored);
    leaf regclass;
BEGIN
    -- Postgres would refuse to publish the one, and to update the other once it was published.
    IF (listed AND partial = '{}')
        OR (SELECT relpersistence <> 'p' FROM pg_class WHERE oid = stored)
        OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = stored AND attgenerated = 'v' AND NOT attisdropped)
    THEN
        RETURN;
    END IF;
    PERFORM set_config('millrace.local_ddl', 'on', true);
    EXECUTE format('LOCK TABLE %s IN %s MODE', stored, CASE partial WHEN '{}' THEN 'SHARE ROW EXCLUSIVE' ELSE 'ACCESS EXCLUSIVE' END);
    FOREACH leaf IN ARRAY partial LOOP
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', leaf);
    END LOOP;
    IF NOT listed THEN
        EXECUTE format('ALTER PUBLICATION millrace_regions ADD TABLE %s', stored);
    END IF;
    PERFORM set_config('millrace.local_ddl', outer_setting, true);
EXCEPTION WHEN duplicate_object THEN
    -- Another region asked at the same time.
END $$;

-- Hints need every regional table, so each is published by the transaction that makes it.
CREATE OR REPLACE FUNCTION millrace_mirror.publish_new() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM millrace_mirror.publish(NEW.stored);
    RETURN NULL;
END $$;

-- Readies a table for a region's mirror, and gives the relation that stores its rows here.
CREATE OR REPLACE FUNCTION millrace_mirror.follow(shared_id int, follower text) RETURNS oid
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
DECLARE
    shared millrace_region.tables := (SELECT t FROM millrace_region.tables t WHERE id = shared_id);
BEGIN
    IF shared.stored IS NULL THEN
        RETURN NULL;
    ELSIF NOT shared.regional THEN
        PERFORM pg_advisory_xact_lock(hashtext('millrace followers'), shared_id);
        INSERT INTO millrace_mirror.followers (table_id, region) VALUES (shared_id, follower)
        ON CONFLICT (table_id, region) DO UPDATE SET token = excluded.token;
    END IF;
    PERFORM millrace_mirror.publish(shared.stored);
    RETURN shared.stored;
END $$;

-- The replica identity stays, since others may rely on it.
CREATE OR REPLACE FUNCTION millrace_mirror.unfollow(shared_id int, given uuid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' SET millrace.local_ddl = on AS $$
DECLARE
    unused regclass;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('millrace followers'), shared_id);
    DELETE FROM millrace_mirror.followers WHERE table_id = shared_id AND token = given;
    SELECT stored INTO unused
    FROM millrace_region.tables JOIN pg_publication_rel r ON r.prrelid = stored JOIN pg_publication p ON p.oid = r.prpubid
    WHERE id = shared_id AND NOT regional AND p.pubname = 'millrace_regions'
        AND NOT EXISTS (SELECT FROM millrace_mirror.followers WHERE table_id = shared_id);
    IF FOUND THEN
        EXECUTE format('ALTER PUBLICATION millrace_regions DROP TABLE %s', unused);
    END IF;
END $$;

-- A region that has left would otherwise retain WAL for ever.
CREATE OR REPLACE FUNCTION millrace_mirror.forget_strangers() RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
    WHERE database = current_database() AND starts_with(slot_name, millrace_mirror.slot_prefix()) AND NOT active
        AND slot_name NOT IN (SELECT millrace_mirror.slot_of(name) FROM millrace_region.members);
    SELECT millrace_mirror.unfollow(table_id, token) FROM millrace_mirror.followers
    WHERE region NOT IN (SELECT name FROM millrace_region.members);
$$;

-- Every table of a mirror has a name that begins with its parent's OID.
CREATE OR REPLACE FUNCTION millrace_mirror.parts() RETURNS TABLE (part regclass, parent oid, has_rows boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid, substring(relname FROM '^[0-9]+')::oid, relname ~ '^[0-9]+( loading)?$'
    FROM pg_depend d JOIN pg_class c ON c.oid = d.objid
    WHERE d.refclassid = 'pg_namespace'::regclass AND d.refobjid = 'millrace_mirror'::regnamespace
        AND d.classid = 'pg_class'::regclass AND relkind = 'r' AND relname ~ '^[0-9]+'
$$;

CREATE OR REPLACE FUNCTION millrace_mirror.drop_mirror(of_table oid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts text := (SELECT string_agg(part::text, ', ') FROM millrace_mirror.parts() WHERE parent = of_table);
BEGIN
    IF parts IS NOT NULL THEN
        -- A concurrent build waits for this transaction, which would then be the victim of their deadlock.
        PERFORM pg_cancel_backend(pid) FROM pg_stat_progress_create_index
        WHERE datname = current_database() AND relid IN (SELECT part FROM millrace_mirror.parts() WHERE parent = of_table);
        EXECUTE 'DROP TABLE IF EXISTS ' || parts;
    END IF;
END $$;

-- A mirror must not keep a migration from dropping a type or a collation that its table has just stopped using.
CREATE OR REPLACE FUNCTION millrace_mirror.release_types() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM millrace_mirror.drop_mirror(parent) FROM millrace_mirror.parts()
    WHERE has_rows AND EXISTS (
        SELECT FROM pg_attribute own
        WHERE attrelid = part AND NOT attisdropped AND greatest(atttypid, attcollation) >= 16384 AND NOT EXISTS (
            SELECT FROM pg_attribute
            WHERE attrelid = parent AND NOT attisdropped AND (atttypid, attcollation) = (own.atttypid, own.attcollation)));
END $$;

-- For an uninstall. It gives the slots, which no rollback would bring back, for the caller to drop last.
CREATE OR REPLACE FUNCTION millrace_mirror.uninstall() RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    slot record;
BEGIN
    FOR slot IN
        SELECT slot_name, active FROM pg_replication_slots
        WHERE database = current_database() AND starts_with(slot_name, millrace_mirror.slot_prefix()) ORDER BY 1
    LOOP
        IF slot.active THEN
            RAISE object_in_use USING MESSAGE = format(
                'a region is following this one through %s. Stop its node, or drop this region, first.', slot.slot_name);
        END IF;
        RETURN NEXT slot.slot_name::text;
    END LOOP;
    DROP EVENT TRIGGER IF EXISTS millrace_mirror_types;
    DROP PUBLICATION IF EXISTS millrace_regions;
    DROP SCHEMA millrace_mirror CASCADE;
END $$;

DO $$
DECLARE
    grantee text;
BEGIN
    -- Default privileges may have let others in, and a mirror has no row security.
    FOR grantee IN
        SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_namespace, aclexplode(nspacl) a WHERE nspname = 'millrace_mirror' AND a.grantee <> nspowner
    LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA millrace_mirror FROM %s CASCADE', grantee);
    END LOOP;
    IF NOT (SELECT rolsuper FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner WHERE nspname = 'millrace_mirror') THEN
        RAISE 'the schema millrace_mirror belongs to a role that is no superuser: drop it or rename it';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_publication WHERE pubname = 'millrace_regions') THEN
        CREATE PUBLICATION millrace_regions FOR TABLE millrace_region.moves;
        PERFORM millrace_mirror.publish(stored) FROM millrace_region.tables WHERE regional;
    END IF;
    -- Postgres 18 has this option, and an upgrade to it leaves it off.
    IF (SELECT to_jsonb(p) ->> 'pubgencols' FROM pg_publication p WHERE pubname = 'millrace_regions') = 'n' THEN
        ALTER PUBLICATION millrace_regions SET (publish_generated_columns = stored);
    END IF;
    IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'millrace_region.tables'::regclass AND tgname = 'publish') THEN
        CREATE TRIGGER publish AFTER INSERT OR UPDATE ON millrace_region.tables
        FOR EACH ROW WHEN (NEW.region_column IS NOT NULL AND NEW.stored IS NOT NULL)
        EXECUTE FUNCTION millrace_mirror.publish_new();
    END IF;
    IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'millrace_mirror_types') THEN
        CREATE EVENT TRIGGER millrace_mirror_types ON ddl_command_end
        WHEN TAG IN ('ALTER TABLE', 'ALTER FOREIGN TABLE', 'DROP TABLE', 'DROP FOREIGN TABLE')
        EXECUTE FUNCTION millrace_mirror.release_types();
    END IF;
END $$;
