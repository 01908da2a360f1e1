-- What a RegionCatalog is made from.
CREATE OR REPLACE FUNCTION millrace_region.catalog() RETURNS text LANGUAGE sql STABLE {entry} AS $$
SELECT jsonb_build_object(
    'version', node.version,
    'members', millrace_region.regions(),
    'tables', ARRAY(
        SELECT jsonb_build_object(
            'id', t.id,
            'name', (pg_identify_object_as_address('pg_class'::regclass, t.parent, 0)).object_names,
            'stored', (pg_identify_object_as_address('pg_class'::regclass, t.stored, 0)).object_names,
            'region_column', t.region_column,
            'columns', ARRAY(
                SELECT attname FROM pg_attribute
                WHERE attrelid = t.parent AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
            'keys', ARRAY(
                SELECT to_jsonb(k) FROM millrace_region.keys k
                WHERE k.table_id = t.id AND k.label IS NOT NULL ORDER BY k.is_primary DESC, k.name),
            'searchable', millrace_region.is_searchable(t.parent),
            -- 19 is ROW, BEFORE and UPDATE.
            'may_skip_updates', EXISTS (
                SELECT FROM pg_trigger
                WHERE tgrelid = t.stored AND tgtype & 19 = 19
                    AND NOT starts_with(tgname, ' millrace ') AND tgname <> millrace_region.last_trigger()))
        FROM millrace_region.tables t
        WHERE t.regional
        ORDER BY t.id),
    'shared', ARRAY(
        SELECT jsonb_build_object(
            'name', (pg_identify_object_as_address('pg_class'::regclass, t.parent, 0)).object_names,
            'columns', a.names,
            'generated', a.generated,
            'column_grants', a.granted,
            'local', c.relkind <> 'f' AND NOT t.regional,
            'row_security', c.relrowsecurity,
            'namesake', EXISTS (
                SELECT FROM pg_type other
                WHERE other.typname = c.relname AND other.typnamespace::regnamespace::text !~ '^(millrace|pg_temp)_'
                    AND other.typrelid <> t.parent
                    AND NOT EXISTS (
                        SELECT FROM millrace_region.tables twin
                        WHERE twin.parent = other.typrelid AND twin.region_column = t.region_column)),
            'uniques', ARRAY(
                SELECT to_jsonb(k) || jsonb_build_object('predicate', coalesce(k.predicate, ''))
                FROM millrace_region.keys k
                WHERE k.table_id = t.id ORDER BY k.is_primary DESC, k.name))
        FROM millrace_region.tables t JOIN pg_class c ON c.oid = t.parent, LATERAL (
            SELECT coalesce(array_agg(attname ORDER BY attnum), '{}') AS names,
                coalesce(array_agg(attname ORDER BY attnum) FILTER (WHERE attgenerated <> ''), '{}') AS generated,
                count(attacl) > 0 AS granted
            FROM pg_attribute WHERE attrelid = t.parent AND attnum > 0 AND NOT attisdropped) a
        ORDER BY t.id))::text
FROM millrace_region.node
$$;

-- The same for the SQL port, which asks in a client's session to see what that has changed. It gives nothing if the
-- version is the one known. Short rows of hexadecimal fit any message and any client's encoding.
CREATE OR REPLACE FUNCTION millrace_region.catalog_parts(known bigint) RETURNS SETOF text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    whole bytea;
BEGIN
    IF (SELECT version FROM millrace_region.node) <> known THEN
        whole := convert_to(millrace_region.catalog(), 'UTF8');
        RETURN QUERY SELECT encode(substr(whole, at, 65536), 'hex') FROM generate_series(1, length(whole), 65536) at;
    END IF;
END $$;
