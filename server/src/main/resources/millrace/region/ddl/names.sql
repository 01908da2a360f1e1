-- Finds what the names in a plan stand for. A name is an array of its parts.

CREATE OR REPLACE FUNCTION millrace_region.quoted(name jsonb) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(quote_ident(part), '.') FROM jsonb_array_elements_text(name) part);

-- The index of a regional table is found as if it were in the table's schema.
CREATE OR REPLACE FUNCTION millrace_region.resolve(name jsonb, schemas jsonb) RETURNS regclass
LANGUAGE sql STABLE AS $$
    SELECT c.oid::regclass
    FROM jsonb_array_elements_text(CASE WHEN name -> -2 IS NULL THEN schemas ELSE jsonb_build_array(name -> -2) END)
        WITH ORDINALITY AS path (schema, place)
    JOIN pg_namespace n ON n.nspname = path.schema OR (path.schema = 'pg_temp' AND n.oid = pg_my_temp_schema())
    JOIN pg_class c ON c.relname = (name ->> -1)::name AND (c.relnamespace = n.oid OR EXISTS (
        SELECT FROM pg_index JOIN millrace_region.tables t ON t.stored = indrelid JOIN pg_class p ON p.oid = t.parent
        WHERE indexrelid = c.oid AND p.relnamespace = n.oid))
    ORDER BY place, c.oid
    LIMIT 1
$$;

-- What has the name already, in the schema that a new relation would go to.
CREATE OR REPLACE FUNCTION millrace_region.resolve_new(name jsonb, schemas jsonb) RETURNS regclass
LANGUAGE sql STABLE RETURN millrace_region.resolve(name, jsonb_build_array(schemas -> 0));

CREATE OR REPLACE FUNCTION millrace_region.shared_table(relation regclass) RETURNS millrace_region.tables
LANGUAGE sql STABLE RETURN (SELECT t FROM millrace_region.tables t WHERE parent = relation);

CREATE OR REPLACE FUNCTION millrace_region.shared_table_of_index(index regclass) RETURNS millrace_region.tables
LANGUAGE sql STABLE
RETURN (SELECT t FROM millrace_region.tables t JOIN pg_index ON indrelid IN (parent, stored) WHERE indexrelid = index);

-- Whether no other region knows of it. Null if there is no such relation.
CREATE OR REPLACE FUNCTION millrace_region.is_local(relation regclass) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN relkind IN ('i', 'I') THEN (millrace_region.shared_table_of_index(relation)).id IS NULL
        WHEN relkind = 'S' THEN relation NOT IN (SELECT sequence FROM millrace_region.sequences)
        WHEN relkind = 'v' THEN relation NOT IN (SELECT view FROM millrace_region.views)
        WHEN relkind = 'c' THEN relpersistence = 't'
        ELSE (millrace_region.shared_table(relation)).id IS NULL END
    FROM pg_class WHERE oid = relation
$$;

-- What the plan names that exists here.
CREATE OR REPLACE FUNCTION millrace_region.named_relations(plan jsonb, schemas jsonb) RETURNS SETOF regclass
LANGUAGE sql STABLE AS $$
    SELECT relation FROM (
        SELECT millrace_region.resolve(name, schemas) FROM jsonb_array_elements(plan -> 'relations') name
        UNION ALL
        SELECT millrace_region.resolve_new(plan -> 'creates', schemas)) named (relation)
    WHERE relation IS NOT NULL
$$;

-- A statement from another region must not reach what its client could not see.
CREATE OR REPLACE FUNCTION millrace_region.refuse_local(plan jsonb, client jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    relation regclass := (
        SELECT named FROM millrace_region.named_relations(plan, client -> 'schemas') named
        WHERE millrace_region.is_local(named) LIMIT 1);
BEGIN
    IF relation IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('relation %s exists in region %s alone', relation, millrace_region.here()),
            HINT = 'Change it from that region, in a statement that names no shared relation.';
    END IF;
END $$;

-- In the client's region. Elsewhere, a name of a temporary table or in another database could mean a shared table.
CREATE OR REPLACE FUNCTION millrace_region.check_names(plan jsonb, visible jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stranger text := (
        SELECT millrace_region.quoted(name)
        FROM jsonb_array_elements(
            coalesce(plan -> 'relations', '[]') || jsonb_build_array(plan -> 'creates', plan -> 'shares')
                || jsonb_path_query_array(plan, '$.foreign_keys[*].target')) name
        WHERE name ->> -3 <> current_database() LIMIT 1);
BEGIN
    IF stranger IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cross-database references are not implemented: "%s"', stranger);
    END IF;
    PERFORM millrace_region.refuse_local(plan - 'creates', jsonb_build_object('schemas', visible));
END $$;

-- Whether a statement is only about this Postgres. The schemas are the client's, with the temporary one if it has any.
CREATE OR REPLACE FUNCTION millrace_region.stays_local(plan jsonb, visible jsonb, creation_schema text) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN coalesce(CASE
        WHEN plan ->> 'kind' = 'on_database' THEN plan ->> 'database' <> current_database()
        WHEN plan ? 'creates' THEN
            millrace_region.is_local(millrace_region.resolve_new(plan -> 'creates', jsonb_build_array(creation_schema)))
            OR (coalesce(plan -> 'creates' ->> -2, creation_schema) ~ '^pg_temp(_\d+)?$' AND NOT plan ? 'region_column')
        ELSE (SELECT bool_and(millrace_region.is_local(named))
            FROM millrace_region.named_relations(plan, visible) named)
            -- What is not found here may be in the primary region.
            AND (millrace_region.here() = millrace_region.primary_region() OR plan ->> 'kind' <> 'drop_index'
                OR jsonb_array_length(plan -> 'relations')
                    = (SELECT count(*) FROM millrace_region.named_relations(plan, visible)))
        END, false);
END $$;
