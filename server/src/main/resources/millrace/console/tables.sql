-- Users' tables and views that this role can read.
SELECT n.nspname, c.relname
FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v')
    AND c.relpersistence = 'p'
    AND NOT c.relispartition
    AND c.oid >= 16384
    AND n.nspname !~ '^millrace(_|$)'
    AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT')
ORDER BY n.nspname <> 'public', 1, 2
LIMIT 2000
