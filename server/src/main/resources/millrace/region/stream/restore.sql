-- The sources of each mirror that is whole, and is still of the table that its name says.
SELECT s.parent::int8, s.table_id, t.region_column, s.region, s.origin, s.position,
    CASE WHEN s.timeline = left(pg_walfile_name(pg_current_wal_lsn()), 8) THEN s.definition END
FROM millrace_mirror.sources s JOIN millrace_region.tables t ON t.id = s.table_id AND t.parent::oid = s.parent
WHERE EXISTS (
    SELECT FROM pg_attribute
    WHERE attrelid = to_regclass(format('millrace_mirror.%I', s.parent)) AND attname = coalesce(t.region_column, attname))
