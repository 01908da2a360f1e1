-- Postgres checks a new row against a table's policies only if it stores the row itself. This does it for the rows of
-- other regions, with the client's role and settings.

-- One permissive policy must pass the row, and all restrictive ones.
CREATE OR REPLACE FUNCTION millrace_region.require_policies(parent regclass, operation text, written anyelement) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, public, pg_temp AS $$
DECLARE
    name text := (SELECT relname FROM pg_class WHERE oid = parent);
    is_allowed boolean;
BEGIN
    EXECUTE (
        SELECT format(
            'SELECT (%s) AND %s FROM unnest(ARRAY[$1::%s]) %I',
            coalesce(string_agg('(' || condition || ')', ' OR ') FILTER (WHERE polpermissive), 'false'),
            coalesce(string_agg('(' || condition || ')', ' AND ') FILTER (WHERE NOT polpermissive), 'true'),
            parent, name)
        FROM pg_policy, pg_get_expr(coalesce(polwithcheck, polqual), polrelid) condition
        WHERE polrelid = parent AND polcmd::text IN ('*', CASE operation WHEN 'INSERT' THEN 'a' ELSE 'w' END)
            AND EXISTS (SELECT FROM unnest(polroles) role WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END))
    INTO is_allowed USING written;
    IF is_allowed IS NOT true THEN
        RAISE insufficient_privilege USING MESSAGE = format('new row violates row-level security policy for table "%s"', name);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.check_policies() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    IF pg_catalog.row_security_active(pg_catalog.pg_partition_root(TG_RELID)) THEN
        PERFORM millrace_region.require_policies(pg_catalog.pg_partition_root(TG_RELID), TG_OP, NEW);
    END IF;
    RETURN NULL;
END $$;
