-- For each table OID in an array: its definition, and whether this role may read it and this publication carries it.
SELECT t.oid::int8, ({definition}) AS definition,
    has_table_privilege(t.oid, 'SELECT') AND has_schema_privilege(t.relnamespace, 'USAGE') AS readable,
    -- A view reads its tables as its owner, whose policies may hide rows that Millrace's role can see.
    row_security_active(t.oid) OR (t.relkind = 'v' AND EXISTS (
        SELECT FROM pg_rewrite w
        JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_class'::regclass
        JOIN pg_class b ON b.oid = d.refobjid, pg_roles o
        WHERE w.ev_class = t.oid AND w.ev_type = '1' AND o.oid = t.relowner AND b.relrowsecurity
            AND NOT (o.rolsuper OR o.rolbypassrls OR (pg_has_role(o.oid, b.relowner, 'USAGE') AND NOT b.relforcerowsecurity))
    )) AS row_security,
    t.relkind = 'v' AND EXISTS (
        SELECT FROM pg_rewrite w
        JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_class'::regclass
        WHERE w.ev_class = t.oid AND w.ev_type = '1' AND d.refobjid <> t.oid AND NOT CASE WHEN d.refobjsubid > 0
            THEN has_column_privilege(t.relowner, d.refobjid, d.refobjsubid::int2, 'SELECT')
            ELSE has_table_privilege(t.relowner, d.refobjid, 'SELECT') OR has_any_column_privilege(t.relowner, d.refobjid, 'SELECT') END
    ) AS owner_denied,
    ARRAY(SELECT oid::regclass::text FROM pg_class
        WHERE oid = ANY (kin.down) AND relkind = 'r' AND relreplident <> 'f' ORDER BY oid) AS partial_identity,
    -- Differs after the table has left the publication and come back, or the publication was altered in between.
    p.xmin::text || '/' || coalesce(
        (SELECT oid::text FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = ANY (kin.up)
            ORDER BY prrelid <> stored.oid, oid LIMIT 1),
        CASE WHEN p.puballtables THEN 'all' END,
        {schema_membership}) AS membership,
    p.puballtables OR EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = stored.oid) AS listed,
    CASE
        WHEN NOT (p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate)
            THEN 'must publish insert, update, delete and truncate'
        WHEN p.pubviaroot AND stored.oid = t.oid AND (t.relkind = 'p' OR t.relispartition)
            THEN 'must not set publish_via_partition_root'
        WHEN EXISTS (SELECT FROM pg_publication_rel r WHERE prpubid = p.oid AND prrelid = ANY (kin.up || kin.down)
                AND coalesce(to_jsonb(r)->>'prqual', to_jsonb(r)->>'prattrs') IS NOT NULL)
            THEN 'must have no row filter or column list for it'
        WHEN to_jsonb(p)->>'pubgencols' <> 's'
                AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = stored.oid AND attgenerated <> '' AND NOT attisdropped)
            THEN 'must set publish_generated_columns = stored'
        -- Where Publication.refresh is needed, and the role may not do it.
        WHEN current_setting('server_version_num')::int < 150000
                AND NOT has_database_privilege(current_database(), 'CREATE')
                AND EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = ANY (kin.up))
                AND EXISTS (SELECT FROM pg_class c WHERE oid = ANY (kin.down) AND relkind = 'r' AND relispartition
                    AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = c.oid))
            THEN 'must list each partition on Postgres 14, unless Millrace''s role has CREATE on the database'
    END AS publication_fault
FROM pg_class t
LEFT JOIN pg_publication p ON p.pubname = ?,
LATERAL (SELECT coalesce(({mirror}), shown.oid) AS oid FROM (SELECT t.oid, t.relkind) shown OFFSET 0) stored,
LATERAL (SELECT
    ARRAY(WITH RECURSIVE up(oid) AS (
        SELECT stored.oid UNION SELECT inhparent FROM up JOIN pg_inherits ON inhrelid = up.oid WHERE t.relispartition)
        SELECT oid FROM up) AS up,
    ARRAY(WITH RECURSIVE down(oid) AS (
        SELECT stored.oid UNION SELECT inhrelid FROM down JOIN pg_inherits ON inhparent = down.oid)
        SELECT oid FROM down) AS down
    OFFSET 0) kin
WHERE t.oid = ANY (?::int8[]::oid[])
