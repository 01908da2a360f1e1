-- What schema changes remember. Only Millrace's role may touch these tables.

DO $$
BEGIN
    IF to_regrole('millrace_regional') IS NULL THEN
        CREATE ROLE millrace_regional;
    END IF;
EXCEPTION WHEN duplicate_object OR unique_violation THEN
    NULL; -- Another database of this cluster was quicker.
END $$;

-- Every change so far, for a new region to replay. Only the primary region has rows.
CREATE TABLE IF NOT EXISTS millrace_region.journal (
    version bigint PRIMARY KEY,
    entry jsonb NOT NULL
);

-- No id is used twice, since markers can outlive a table whose creation was rolled back.
CREATE SEQUENCE IF NOT EXISTS millrace_region.table_ids AS int;

-- Each shared table as the last change left it. Comparing finds what a statement has touched, whatever it said.
CREATE TABLE IF NOT EXISTS millrace_region.descriptions (
    table_id int PRIMARY KEY REFERENCES millrace_region.tables ON DELETE CASCADE,
    description jsonb NOT NULL
);

-- Sequences that every region has, with the increment and start that their users gave them.
CREATE TABLE IF NOT EXISTS millrace_region.sequences (
    sequence regclass PRIMARY KEY,
    step bigint NOT NULL,
    origin bigint NOT NULL,
    -- Its file when the other regions last heard of it. ALTER SEQUENCE makes a new one.
    file oid
);

-- Views that every region has.
CREATE TABLE IF NOT EXISTS millrace_region.views (view regclass PRIMARY KEY);

-- The other objects that schema changes have made here, for a region that leaves to drop.
CREATE TABLE IF NOT EXISTS millrace_region.objects (
    number bigint GENERATED ALWAYS AS IDENTITY,
    class regclass,
    object oid,
    PRIMARY KEY (class, object)
);

-- Has a row while execute_as() runs a user's SQL. No row outlives its transaction.
CREATE TABLE IF NOT EXISTS millrace_region.executing (role text NOT NULL);

-- What these hold is run as SQL, or names what a region that leaves must drop.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{journal, descriptions, sequences, views, objects}'::text[] LOOP
        EXECUTE format(
            'CREATE OR REPLACE TRIGGER require_superuser BEFORE INSERT OR UPDATE OR DELETE ON millrace_region.%I
                EXECUTE FUNCTION millrace_region.require_superuser()', name);
    END LOOP;
END $$;

-- Default privileges may have let others in, and one of these tables has the relay's secret.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT DISTINCT format(
            'REVOKE ALL ON %s FROM %s CASCADE', oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl)
        WHERE relnamespace = 'millrace_region'::regnamespace AND relkind IN ('r', 'f') AND grantee <> relowner
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;
