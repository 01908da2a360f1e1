-- The indexes of a shared table that a mirror can copy: those that run no code of a user's, and depend on none.
SELECT DISTINCT format('USING %I (%s)', m.amname, string_agg(
        format('%I %I', a.attname, o.opcname) || CASE i.indoption[n]
            WHEN 1 THEN ' DESC NULLS LAST' WHEN 2 THEN ' NULLS FIRST' WHEN 3 THEN ' DESC' ELSE '' END, ', ' ORDER BY n)),
    array_agg(a.attname::text ORDER BY n)
FROM millrace_region.tables t
JOIN pg_index i ON i.indrelid = t.stored
CROSS JOIN generate_series(0, i.indnkeyatts - 1) n
LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[n]
JOIN pg_opclass o ON o.oid = i.indclass[n]
JOIN pg_am m ON m.oid = o.opcmethod
WHERE t.id = ? AND i.indisvalid AND NOT i.indisprimary AND i.indexprs IS NULL AND i.indpred IS NULL
GROUP BY i.indexrelid, m.amname
HAVING bool_and(o.opcnamespace = 'pg_catalog'::regnamespace AND o.oid < 16384 AND i.indcollation[n] IN (0, a.attcollation))
