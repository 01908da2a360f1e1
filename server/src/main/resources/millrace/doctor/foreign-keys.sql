-- The foreign keys of some tables, with their columns in order.
SELECT k.conrelid::int8, k.conname, ARRAY(
    SELECT a.attname::text
    FROM unnest(k.conkey) WITH ORDINALITY AS part(number, place)
        JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = part.number
    ORDER BY part.place)
FROM pg_constraint k
WHERE k.contype = 'f' AND k.conparentid = 0 AND k.conrelid = ANY (?::int8[]::oid[])
ORDER BY k.conrelid::regclass::text, k.conname
