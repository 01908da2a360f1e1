-- The tables that a view reads, through any depth of views.
WITH RECURSIVE used(oid) AS (
    SELECT ?::int8::oid
    UNION
    SELECT d.refobjid
    FROM used
        JOIN pg_class v ON v.oid = used.oid AND v.relkind = 'v'
        JOIN pg_rewrite w ON w.ev_class = v.oid
        JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_class'::regclass
)
SELECT oid::int8 FROM used JOIN pg_class USING (oid) WHERE relkind IN ('r', 'p') ORDER BY relname
