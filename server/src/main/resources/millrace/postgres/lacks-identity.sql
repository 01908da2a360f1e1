-- Whether the table c, or one of its partitions, has a replica identity with which no shape can read it.
EXISTS (
    WITH RECURSIVE down(oid) AS (
        SELECT c.oid
        UNION SELECT inhrelid FROM down JOIN pg_inherits ON inhparent = down.oid WHERE c.relkind = 'p')
    SELECT FROM down JOIN pg_class leaf USING (oid) WHERE leaf.relkind = 'r' AND leaf.relreplident <> 'f')
