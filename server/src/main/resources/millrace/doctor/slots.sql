-- Every replication slot of the cluster, with the WAL that it retains.
SELECT slot_name,
    database IS NOT DISTINCT FROM current_database() AS here,
    starts_with(slot_name, (SELECT 'millrace_' || oid || '_' FROM pg_database WHERE datname = current_database())) AS regional,
    active,
    wal_status IS NOT DISTINCT FROM 'lost' OR to_jsonb(s)->>'invalidation_reason' IS NOT NULL AS invalid,
    coalesce(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END - restart_lsn, 0)::int8 AS retained
FROM pg_replication_slots s
ORDER BY slot_name
