-- What makes this role an owner of a table and its partitions. It is never made a member of a superuser's role.
SELECT DISTINCT CASE WHEN o.rolsuper OR o.rolname LIKE 'pg\_%' OR NOT me.rolinherit
    THEN format('ALTER TABLE %s OWNER TO %I', c.oid::regclass, me.rolname)
    ELSE format('GRANT %I TO %I', o.rolname, me.rolname) END
FROM (SELECT ?::int8::oid AS oid) t, pg_class c JOIN pg_roles o ON o.oid = c.relowner, pg_roles me
WHERE (c.oid = t.oid OR c.oid IN (SELECT relid FROM pg_partition_tree(t.oid)))
    AND me.rolname = current_user AND NOT pg_has_role(c.relowner, 'USAGE')
ORDER BY 1
