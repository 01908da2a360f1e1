-- The transactions that have written to a table and may be committing now. Prepared ones have no process.
SELECT l.virtualtransaction
FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
WHERE l.mode IN ('RowExclusiveLock', 'AccessExclusiveLock') AND l.granted
    AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND l.relation IN (SELECT regclassin(name_or_oid::cstring) FROM unnest(?::text[]) name_or_oid)
    AND coalesce(a.state, '') NOT LIKE 'idle%'
