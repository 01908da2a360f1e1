-- Describes relations in terms that mean the same in every region.

CREATE OR REPLACE FUNCTION millrace_region.describe_privileges(relation regclass) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(DISTINCT jsonb_build_object(
        'privilege', privilege_type || scope,
        'grantee', CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
        'grantable', is_grantable)), '[]')
    FROM (
        SELECT '', coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner))
        FROM pg_class WHERE oid = relation
        UNION ALL
        SELECT format(' (%I)', attname), attacl FROM pg_attribute
        WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped) lists (scope, list), aclexplode(list)
    WHERE privilege_type <> 'MAINTAIN' -- Postgres 16 has none.
$$;

-- The sequences that a table owns, with their columns, and those that its defaults merely draw from.
CREATE OR REPLACE FUNCTION millrace_region.sequences_of(relation regclass)
RETURNS TABLE (sequence regclass, column_name name, is_identity boolean) LANGUAGE sql STABLE AS $$
    SELECT DISTINCT ON (id) id::regclass, owner, identity FROM (
        SELECT objid, attname, deptype = 'i' FROM pg_depend
        JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE refclassid = 'pg_class'::regclass AND refobjid = relation AND classid = 'pg_class'::regclass
        UNION ALL
        SELECT refobjid, NULL, false FROM pg_attrdef d
        JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
        WHERE adrelid = relation AND refclassid = 'pg_class'::regclass) used (id, owner, identity)
    JOIN pg_sequence ON seqrelid = id
    ORDER BY id, owner
$$;

CREATE OR REPLACE FUNCTION millrace_region.describe_columns(relation regclass) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(jsonb_strip_nulls(jsonb_build_object(
        'number', attnum,
        'name', attname,
        'type', format_type(atttypid, atttypmod) || millrace_region.collate_clause(attcollation),
        'base_type', format_type(millrace_region.search_type(atttypid), -1),
        -- The planner would believe one that is NOT VALID.
        'not_null', attnotnull AND NOT EXISTS (
            SELECT FROM pg_constraint
            WHERE conrelid = relation AND contype = 'n' AND conkey[1] = attnum AND NOT convalidated),
        CASE attgenerated WHEN '' THEN 'default' ELSE 'generated' END, pg_get_expr(adbin, adrelid),
        'identity', CASE attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END,
        'comment', col_description(attrelid, attnum))) ORDER BY attnum), '[]')
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
$$;

-- All that a foreign table copies, and all that refresh() derives anything from.
CREATE OR REPLACE FUNCTION millrace_region.describe(shared millrace_region.tables) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'schema', nspname,
            'name', relname,
            'comment', obj_description(c.oid, 'pg_class'),
            'columns', millrace_region.describe_columns(c.oid),
            'sequences', ARRAY(SELECT to_jsonb(s) FROM millrace_region.sequences_of(c.oid) s ORDER BY sequence::text),
            'keys', ARRAY(
                SELECT pg_get_indexdef(indexrelid) FROM pg_index
                WHERE shared.regional AND indrelid = shared.stored AND (indisunique OR indisexclusion) ORDER BY 1),
            'access', jsonb_build_object(
                'owner', relowner::regrole::text,
                'privileges', millrace_region.describe_privileges(c.oid),
                'schema', CASE WHEN shared.regional THEN coalesce(nspacl, acldefault('n', nspowner))::text END,
                'row_security', ARRAY[relrowsecurity, relforcerowsecurity]))
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = shared.parent);
END $$;

-- The tables that differ from their last descriptions.
CREATE OR REPLACE FUNCTION millrace_region.changed_tables()
RETURNS TABLE (id int, regional boolean, before jsonb, after jsonb) LANGUAGE sql STABLE AS $$
    SELECT t.id, t.regional, description, now
    FROM millrace_region.tables t
    LEFT JOIN millrace_region.descriptions ON table_id = t.id, millrace_region.describe(t) now
    WHERE description IS DISTINCT FROM now
$$;
