-- What a region stores besides its rows. Only Millrace's role may touch these tables.
CREATE EXTENSION IF NOT EXISTS postgres_fdw SCHEMA pg_catalog;
CREATE SCHEMA millrace_region;
GRANT USAGE ON SCHEMA millrace_region TO PUBLIC;

CREATE TABLE millrace_region.node (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    format int NOT NULL,
    name text NOT NULL,
    primary_region text NOT NULL,
    -- The relay's passwords derive from it.
    secret text NOT NULL DEFAULT gen_random_uuid()::text || gen_random_uuid()::text,
    relay_host text NOT NULL,
    relay_port int NOT NULL,
    timeout_ms int NOT NULL,
    -- Every change of the schema or the members raises it, in all regions at once.
    version bigint NOT NULL DEFAULT 0
);

CREATE TABLE millrace_region.members (
    name text COLLATE "C" PRIMARY KEY,
    -- Which of the 16 interleaved series of each sequence the region draws from.
    slot int NOT NULL UNIQUE CHECK (slot BETWEEN 0 AND 15)
);

-- Every table that all regions share. An id is the same everywhere.
--
--             parent                                  stored
-- regional    the partitioned table                   its real partition, millrace_table_<id>.<name>
-- ordinary    the table in the primary region,        the same table in the primary region,
--             and a foreign table in the others       and null in the others
CREATE TABLE millrace_region.tables (
    id int PRIMARY KEY,
    parent regclass NOT NULL UNIQUE,
    stored regclass UNIQUE,
    region_column text,
    regional boolean NOT NULL GENERATED ALWAYS AS (region_column IS NOT NULL) STORED
);

-- The unique indexes of regional tables, as refresh() last read them. Arrays have an element for each key column.
CREATE TABLE millrace_region.keys (
    table_id int REFERENCES millrace_region.tables ON DELETE CASCADE,
    name text,
    is_primary boolean NOT NULL,
    -- Whether it leaves out the region column, so that no one index can enforce it.
    global boolean NOT NULL,
    expressions text[] NOT NULL,
    types text[] NOT NULL,
    -- What keys are hashed and compared as.
    search_types text[] NOT NULL,
    -- COLLATE clauses, or empty strings.
    collations text[] NOT NULL,
    operators text[] NOT NULL,
    predicate text,
    -- These are null unless rows can be looked up by it: it has plain columns and no predicate.
    label text,
    columns text[],
    PRIMARY KEY (table_id, name)
);

-- Foreign keys with a regional table at either end, which Postgres cannot enforce. Actions are spelt as in pg_constraint.
CREATE TABLE millrace_region.foreign_keys (
    child int REFERENCES millrace_region.tables ON DELETE CASCADE,
    name text,
    child_columns text[] NOT NULL,
    parent int NOT NULL REFERENCES millrace_region.tables,
    parent_columns text[] NOT NULL,
    on_update "char" NOT NULL DEFAULT 'a',
    on_delete "char" NOT NULL DEFAULT 'a',
    -- Those that ON DELETE SET NULL or SET DEFAULT sets, or null for all.
    set_columns text[],
    match_full boolean NOT NULL DEFAULT false,
    is_deferrable boolean NOT NULL DEFAULT false,
    is_deferred boolean NOT NULL DEFAULT false,
    PRIMARY KEY (child, name)
);

-- How look() finds keys in this region, as refresh() last wrote it. Each query takes an object of numbered keys.
CREATE TABLE millrace_region.probes (
    -- That of the index, or the child of the foreign key.
    table_id int REFERENCES millrace_region.tables ON DELETE CASCADE,
    name text,
    kind text CHECK (kind IN ('unique', 'parent', 'child', 'row', 'lock')),
    query text NOT NULL,
    -- Gives the locks to test first, or for 'lock' takes them.
    claims text,
    bulk_claim int,
    PRIMARY KEY (table_id, name, kind)
);

-- Which regions may hold rows of a table. A marker can wrongly say "occupied", never "empty"; no marker means empty.
-- Markers and gates change in transactions of their own, which may not see the table yet, so they do not reference it.
CREATE TABLE millrace_region.markers (
    table_id int,
    region text COLLATE "C",
    epoch bigint NOT NULL,
    occupied boolean NOT NULL,
    PRIMARY KEY (table_id, region)
);

-- Whether this region accepts rows of a table. It does only while every region's marker says "occupied".
CREATE TABLE millrace_region.gates (
    table_id int PRIMARY KEY,
    epoch bigint NOT NULL,
    state text NOT NULL CHECK (state IN ('closed', 'opening', 'open'))
);

-- The ledger of re-homed rows. A move writes 'out' at its source and 'in' at its destination, under one id, in the
-- transactions that delete and insert the row.
CREATE TABLE millrace_region.moves (
    id uuid PRIMARY KEY,
    side text NOT NULL CHECK (side IN ('out', 'in')),
    table_id int NOT NULL,
    other_region text NOT NULL,
    -- The row's global and referenced keys, before the statement that moved it and after.
    hashes bigint[] NOT NULL,
    -- The primary key of the row that was deleted or inserted here, as an object of columns and their text.
    row_key jsonb NOT NULL,
    made timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- When the source said that it had committed its side.
    released timestamptz
);
CREATE INDEX ON millrace_region.moves USING gin (hashes) WITH (fastupdate = off);

-- The outcome of each transaction that this region has coordinated, until no region has it prepared.
CREATE TABLE millrace_region.decisions (
    id text PRIMARY KEY,
    committed boolean NOT NULL
);

-- Numbers a transaction's notes. A sequence would replace the client's lastval().
CREATE FUNCTION millrace_region.next_place() RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    own xid8 := pg_current_xact_id();
BEGIN
    RETURN coalesce((SELECT place + 1 FROM millrace_region.pending WHERE xact = own ORDER BY place DESC LIMIT 1), 1);
END $$;

-- What row triggers leave for settle(), which marks how far it has read. The node deletes whatever has committed.
CREATE UNLOGGED TABLE millrace_region.pending (
    xact xid8 NOT NULL DEFAULT pg_current_xact_id(),
    place bigint NOT NULL DEFAULT millrace_region.next_place(),
    kind text NOT NULL,
    table_id int,
    name text,
    key text[] NOT NULL,
    new_key text[]
) WITH (vacuum_truncate = false);
CREATE INDEX ON millrace_region.pending (xact, place);
CREATE INDEX ON millrace_region.pending (xact, kind, place) WHERE kind IN ('drained', 'held');

-- Checks of deferrable foreign keys, which its constraint triggers run. No row outlives its transaction.
CREATE UNLOGGED TABLE millrace_region.postponed (
    -- Not from a sequence either. It only groups checks, so it may repeat or go back.
    id bigint NOT NULL DEFAULT extract(epoch FROM clock_timestamp()) * 1000000,
    is_deferred boolean NOT NULL,
    batch jsonb NOT NULL
);
CREATE INDEX ON millrace_region.postponed (id);

-- These tables hold SQL that Millrace's role runs, and the address that it logs in to. Privileges alone would not keep
-- out a member of pg_write_all_data.
CREATE FUNCTION millrace_region.require_superuser() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied for table ' || TG_TABLE_NAME;
    END IF;
    RETURN NULL;
END $$;

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{node, members, tables, keys, foreign_keys, probes}'::text[] LOOP
        EXECUTE format(
            'CREATE TRIGGER require_superuser BEFORE INSERT OR UPDATE OR DELETE ON millrace_region.%I
                EXECUTE FUNCTION millrace_region.require_superuser()', name);
    END LOOP;
END $$;

-- The way from a function to the relay: its one condition is a request, and its rows are the replies.
CREATE SERVER millrace FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '127.0.0.1', port '1', dbname 'millrace control', application_name '%p', sslmode 'disable',
        gssencmode 'disable', fetch_size '10000');
CREATE FOREIGN TABLE millrace_region.relay (request text, reply jsonb) SERVER millrace;
