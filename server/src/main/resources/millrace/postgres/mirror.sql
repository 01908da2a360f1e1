-- The OID of the mirror of the relation "shown", if it has one. Only a superuser's table can stand in for another.
SELECT m.oid FROM pg_class m
WHERE shown.relkind IN ('p', 'f') AND m.relname = shown.oid::text::name
    AND m.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'millrace_mirror')
    AND (SELECT rolsuper FROM pg_roles WHERE oid = m.relowner)
