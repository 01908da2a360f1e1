-- If a table, or one of its partitions, has no index that leads with any of some columns: whether it is partitioned.
SELECT t.relkind = 'p'
FROM pg_class t
WHERE t.oid = ?::int8::oid AND EXISTS (
    SELECT FROM pg_class leaf
    WHERE leaf.relkind = 'r' AND (leaf.oid = t.oid OR leaf.oid IN (SELECT relid FROM pg_partition_tree(t.oid)))
        AND NOT EXISTS (
            SELECT FROM pg_index i
                JOIN pg_class x ON x.oid = i.indexrelid
                JOIN pg_am m ON m.oid = x.relam
                JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
            WHERE i.indrelid = leaf.oid AND i.indisvalid AND i.indpred IS NULL AND m.amname IN ('btree', 'hash')
                AND a.attname = ANY (?::text[])))
