-- One table's definition as JSON, for the table whose OID replaces the marker below. It reads only catalogs and takes no lock on
-- the table. Columns that differ among Postgres versions are read through to_jsonb.
-- A table and its mirror have one definition: the mirror's columns, key and storage, under the table's OID and name.
SELECT json_build_object(
    'oid', shown.oid::int8, 'schema', n.nspname, 'name', shown.relname,
    'kind', CASE WHEN c.oid = shown.oid THEN c.relkind::text ELSE 'mirrored' END,
    'system', c.oid < 16384 OR n.nspname IN (
        'information_schema', 'millrace', 'millrace_push', 'millrace_region', 'millrace_mirror'),
    'inherited', c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
    -- Stands for a view's query, which cannot be printed without locking its tables.
    'rule', (SELECT xmin::text || md5(ev_action::text) || coalesce((SELECT ' live ' || f.xmin::text FROM ({function}) f), '')
        FROM pg_rewrite WHERE ev_class = c.oid AND c.relkind = 'v' AND ev_type = '1'),
    'barrier', (SELECT option_value::bool FROM pg_options_to_table(c.reloptions) WHERE option_name = 'security_barrier'),
    'key', k.conkey, 'deferrable', k.condeferrable,
    'leaves', (
        WITH RECURSIVE tree(oid, attachment) AS (
            SELECT c.oid, ''
            UNION ALL
            SELECT i.inhrelid, tree.attachment || '/' || i.xmin::text
            FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid WHERE NOT i.inhdetachpending)
        SELECT json_agg((
            SELECT json_build_object(
                'oid', l.oid::int8, 'file', l.relfilenode::int8, 'attachment', tree.attachment,
                'logged', l.relkind = 'r' AND l.relpersistence = 'p')
            FROM pg_class l WHERE l.oid = tree.oid) ORDER BY tree.oid)
        FROM tree WHERE (SELECT relkind FROM pg_class WHERE oid = tree.oid) <> 'p'),
    'columns', (
        SELECT json_agg(json_build_object(
            'number', a.attnum, 'name', a.attname, 'type', a.atttypid::int8, 'modifier', a.atttypmod,
            'dimensions', a.attndims,
            -- From Postgres 18 it can be NOT VALID, with NULLs still in the column.
            'not_null', a.attnotnull AND NOT EXISTS (
                SELECT FROM pg_constraint
                WHERE conrelid = c.oid AND contype = 'n' AND conkey[1] = a.attnum AND NOT convalidated OFFSET 0),
            'generated', coalesce(original.attgenerated, a.attgenerated),
            'stamp', a.xmin::text || a.ctid::text, 'missing', a.atthasmissing,
            'default', (SELECT oid::int8 FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum),
            'collation', (
                SELECT json_build_object(
                    'schema', (SELECT nspname FROM pg_namespace WHERE oid = o.collnamespace), 'name', o.collname,
                    'deterministic', o.collisdeterministic,
                    'provider', coalesce(j->>'collprovider', j->>'datlocprovider', 'c'),
                    'collate', coalesce(l.locale, j->>'collcollate', j->>'datcollate'),
                    'ctype', coalesce(l.locale, j->>'collctype', j->>'datctype'))
                FROM pg_collation o,
                    LATERAL (SELECT CASE WHEN o.collprovider = 'd'
                        THEN (SELECT to_jsonb(d) FROM pg_database d WHERE datname = current_database())
                        ELSE to_jsonb(o) END OFFSET 0) s(j),
                    LATERAL (SELECT coalesce(
                        j->>'colllocale', j->>'colliculocale', j->>'datlocale', j->>'daticulocale')) l(locale)
                WHERE o.oid = a.attcollation)) ORDER BY a.attnum)
        FROM pg_attribute a
        LEFT JOIN LATERAL (
            SELECT attgenerated FROM pg_attribute
            WHERE c.oid <> shown.oid AND attrelid = shown.oid AND attname = a.attname OFFSET 0) original ON true
        WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
    'types', (
        -- Each row is a type and one that it is made of; the first rows are the columns' own types.
        WITH RECURSIVE made(whole, place, part) AS (
            SELECT 0::oid, 0, atttypid FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
            UNION
            SELECT made.part, p.place, p.part
            FROM made, LATERAL (
                SELECT 0, typbasetype FROM pg_type WHERE oid = made.part AND typtype = 'd'
                UNION ALL
                SELECT 0, typelem FROM pg_type t WHERE oid = made.part
                    AND oid = (SELECT typarray FROM pg_type WHERE oid = t.typelem)
                UNION ALL
                SELECT 0, rngsubtype FROM pg_range WHERE made.part IN (rngtypid, rngmultitypid)
                UNION ALL
                SELECT attnum, atttypid FROM pg_attribute
                WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = made.part)
                    AND attnum > 0 AND NOT attisdropped) p(place, part))
        SELECT json_agg((
            SELECT json_build_object(
                'oid', t.oid::int8, 'name', t.typname,
                'schema', (SELECT nspname FROM pg_namespace WHERE oid = t.typnamespace),
                'kind', CASE WHEN t.oid = (SELECT typarray FROM pg_type WHERE oid = t.typelem)
                    THEN 'a' ELSE t.typtype END,
                'parts', (SELECT json_agg(part::int8 ORDER BY place) FROM made WHERE whole = t.oid),
                'labels', (
                    SELECT json_agg(json_build_object('oid', e.oid::int8, 'label', e.enumlabel) ORDER BY e.enumsortorder)
                    FROM pg_enum e WHERE e.enumtypid = t.oid))
            FROM pg_type t WHERE t.oid = used.part) ORDER BY used.part)
        FROM (SELECT DISTINCT part FROM made) used))::text
FROM pg_class asked
JOIN pg_class shown ON shown.oid = CASE
    WHEN asked.relname ~ '^[0-9]+$' AND (SELECT rolsuper FROM pg_roles WHERE oid = asked.relowner)
        AND (SELECT nspname FROM pg_namespace WHERE oid = asked.relnamespace) = 'millrace_mirror'
    THEN asked.relname::text::oid ELSE asked.oid END
JOIN pg_class c ON c.oid = coalesce(({mirror}), shown.oid)
JOIN pg_namespace n ON n.oid = shown.relnamespace
LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
WHERE asked.oid = {table}
