-- The columns of a table or a mirror, given its name or its OID.
SELECT a.attname, format_type(a.atttypid, -1), format_type(a.atttypid, a.atttypmod),
    CASE WHEN a.attcollation <> 0 THEN ' COLLATE ' || a.attcollation::regcollation ELSE '' END,
    t.typname, a.atttypmod, a.attnotnull, coalesce(array_position(k.conkey, a.attnum), 0), coalesce(k.condeferrable, false),
    millrace_region.equality_of((
        SELECT c.oid FROM pg_opclass c JOIN pg_am m ON m.oid = opcmethod
        WHERE amname = 'btree' AND opcdefault AND opcintype = base.oid)),
    CASE WHEN t.typtype = 'd' AND base.typtype = 'e' THEN '::' || format_type(base.oid, -1) ELSE '' END
FROM pg_attribute a
JOIN pg_type t ON t.oid = a.atttypid
JOIN pg_type base ON base.oid = millrace_region.search_type(a.atttypid)
LEFT JOIN pg_constraint k ON k.conrelid = a.attrelid AND k.contype = 'p'
WHERE a.attrelid = regclassin(?::text::cstring) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
