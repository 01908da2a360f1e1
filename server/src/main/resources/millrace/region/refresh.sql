-- Keeps what is derived from a shared table's definition in step with it.

CREATE OR REPLACE FUNCTION millrace_region.read_keys(shared millrace_region.tables) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    refused record;
BEGIN
    SELECT indexrelid::regclass AS index, feature INTO refused
    FROM pg_index i, LATERAL (
        SELECT CASE WHEN indisexclusion THEN 'an exclusion constraint' WHEN NOT indimmediate THEN 'a deferrable unique key'
            WHEN indnullsnotdistinct THEN 'a key with NULLS NOT DISTINCT' END) f (feature)
    WHERE indrelid = shared.stored AND feature IS NOT NULL;
    IF FOUND THEN
        RAISE feature_not_supported USING MESSAGE = format('a regional table cannot have %s', refused.feature);
    END IF;
    INSERT INTO millrace_region.keys (
        table_id, name, is_primary, global, expressions, types, search_types, collations, operators, predicate, columns)
    SELECT shared.id, x.relname, indisprimary, bool_and(a.attname IS DISTINCT FROM shared.region_column),
        array_agg(pg_get_indexdef(indexrelid, n, false) ORDER BY n),
        array_agg(format_type(declared, -1) ORDER BY n),
        array_agg(format_type(millrace_region.search_type(declared), -1) ORDER BY n),
        array_agg(millrace_region.collate_clause(indcollation[n - 1]) ORDER BY n),
        array_agg(millrace_region.equality_of(indclass[n - 1]) ORDER BY n),
        predicate,
        -- It serves lookups if it compares as the columns themselves do. There are no arrays of arrays to pass.
        CASE WHEN predicate IS NULL AND bool_and(
                a.attcollation IS NOT DISTINCT FROM indcollation[n - 1]
                AND (SELECT typarray <> 0 FROM pg_type WHERE oid = millrace_region.search_type(declared))
                AND (SELECT opcdefault OR opcname ~ '_pattern_ops$' FROM pg_opclass WHERE oid = indclass[n - 1]))
            THEN array_agg(a.attname::text ORDER BY n) END
    FROM pg_index JOIN pg_class x ON x.oid = indexrelid
    CROSS JOIN pg_get_expr(indpred, indrelid) predicate
    CROSS JOIN generate_series(1, indnkeyatts) n
    JOIN pg_attribute indexed ON indexed.attrelid = indexrelid AND indexed.attnum = n
    LEFT JOIN pg_attribute a ON a.attrelid = indrelid AND a.attnum = indkey[n - 1]
    CROSS JOIN coalesce(a.atttypid, indexed.atttypid) declared
    WHERE indrelid = shared.stored AND indisunique
    GROUP BY x.relname, indisprimary, predicate;
    -- A label names the columns, since functions of that name must mean the same in every later schema.
    UPDATE millrace_region.keys k SET label = CASE WHEN octet_length(listed) <= 56 THEN listed
        ELSE left(encode(sha256(convert_to(listed, 'UTF8')), 'hex'), 32) END
    FROM (
        SELECT DISTINCT ON (columns) name, array_to_string(ARRAY(SELECT quote_ident(c) FROM unnest(columns) c), ', ') AS listed
        FROM millrace_region.keys WHERE table_id = shared.id AND columns IS NOT NULL
        ORDER BY columns, is_primary DESC, name COLLATE "C") chosen
    WHERE k.table_id = shared.id AND k.name = chosen.name;
END $$;

-- Legs and local searches use the real partition directly, so it must allow what the table does and no more. Row
-- security is applied to the table, in the client's region; the partition then shows its rows to legs alone.
CREATE OR REPLACE FUNCTION millrace_region.copy_privileges(shared_id int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shared millrace_region.tables := (SELECT t FROM millrace_region.tables t WHERE id = shared_id AND regional);
    source pg_class := (SELECT c FROM pg_class c WHERE oid = shared.parent);
    target pg_class := (SELECT c FROM pg_class c WHERE oid = shared.stored);
    statement text;
BEGIN
    IF shared.id IS NULL THEN
        RETURN;
    ELSIF source.relowner <> target.relowner THEN
        EXECUTE format('ALTER TABLE %s OWNER TO %s', shared.stored, source.relowner::regrole);
    END IF;
    FOR statement IN
        WITH held AS (
            SELECT c.oid = source.oid AS is_wanted, grantee, privilege_type || scope AS privilege,
                CASE WHEN privilege_type = 'USAGE' THEN 'SCHEMA ' || target.relnamespace::regnamespace
                    ELSE shared.stored::text END AS object
            FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace, LATERAL (
                SELECT '', coalesce(relacl, acldefault('r', relowner))
                UNION ALL SELECT '', coalesce(nspacl, acldefault('n', nspowner))
                UNION ALL SELECT format(' (%I)', attname), attacl FROM pg_attribute
                WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) lists (scope, list), aclexplode(list)
            WHERE c.oid IN (source.oid, target.oid)
                AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'REFERENCES', 'TRIGGER', 'USAGE')),
        compared AS (
            SELECT object, privilege, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role,
                bool_or(is_wanted) AS is_wanted, bool_or(NOT is_wanted) AS is_held
            FROM held GROUP BY object, privilege, grantee)
        -- Revoking from a table revokes from its columns too, so all that is wanted is granted afterwards.
        SELECT format(CASE WHEN is_wanted THEN 'GRANT %s ON %s TO %s' ELSE 'REVOKE %s ON %s FROM %s CASCADE' END, privilege, object, role)
        FROM compared WHERE NOT (is_wanted AND is_held) OR privilege LIKE '%)' ORDER BY is_wanted
    LOOP
        EXECUTE statement;
    END LOOP;
    IF (source.relrowsecurity, source.relforcerowsecurity) <> (target.relrowsecurity, target.relforcerowsecurity) THEN
        EXECUTE format('ALTER TABLE %s %s ROW LEVEL SECURITY, %s ROW LEVEL SECURITY', shared.stored,
            CASE WHEN source.relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END,
            CASE WHEN source.relforcerowsecurity THEN 'FORCE' ELSE 'NO FORCE' END);
    END IF;
    IF source.relrowsecurity AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = target.oid AND polname = 'millrace legs') THEN
        EXECUTE format('CREATE POLICY "millrace legs" ON %s USING ((SELECT millrace_region.on_leg()))', shared.stored);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.strip(shared_id int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shared millrace_region.tables := (SELECT t FROM millrace_region.tables t WHERE id = shared_id);
    statement text;
BEGIN
    IF shared.regional THEN
        PERFORM millrace_region.drop_proposal(shared_id);
    END IF;
    FOR statement IN
        SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM pg_trigger
        WHERE tgrelid IN (shared.parent, shared.stored) AND tgparentid = 0
            AND (starts_with(tgname, ' millrace ') OR tgname = millrace_region.last_trigger())
        UNION ALL
        SELECT format('DROP FUNCTION %s', oid::regprocedure) FROM pg_proc
        WHERE (pronamespace = to_regnamespace(millrace_region.schema_of(shared_id))
                AND proname ~ '^(claim|note_move|record_move|act .*|abroad .*)$')
            OR (pronamespace = 'millrace_region'::regnamespace AND proname ~ '^(find|pin) '
                AND proargtypes[0] = (SELECT reltype FROM pg_class WHERE oid = shared.parent))
    LOOP
        EXECUTE statement;
    END LOOP;
    DELETE FROM millrace_region.keys WHERE table_id = shared_id;
    DELETE FROM millrace_region.probes WHERE CASE kind
        WHEN 'parent' THEN NOT EXISTS (
            SELECT FROM millrace_region.foreign_keys f WHERE (f.child, f.name) = (table_id, probes.name) AND parent <> shared_id)
        ELSE table_id = shared_id END;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.refresh(shared_id int) RETURNS void
LANGUAGE plpgsql {entry} SET client_min_messages = warning AS $$
DECLARE
    shared millrace_region.tables := (SELECT t FROM millrace_region.tables t WHERE id = shared_id);
    key millrace_region.keys;
    reference millrace_region.foreign_keys;
    statement text;
BEGIN
    PERFORM millrace_region.strip(shared_id);
    EXECUTE format('CREATE SCHEMA IF NOT EXISTS %I', millrace_region.schema_of(shared_id));
    IF shared.regional THEN
        PERFORM millrace_region.read_keys(shared), millrace_region.copy_privileges(shared_id);
    END IF;
    FOR key IN SELECT * FROM millrace_region.keys WHERE table_id = shared_id AND global LOOP
        PERFORM millrace_region.make_probe('unique', key, shared.stored);
        CONTINUE WHEN key.label IS NULL;
        PERFORM millrace_region.make_fallbacks(key);
        IF millrace_region.is_searchable(shared.parent) THEN
            PERFORM millrace_region.make_probe(kind, key, shared.stored) FROM unnest(ARRAY['row', 'lock']) kind;
            PERFORM millrace_region.make_finders(shared, key);
        END IF;
    END LOOP;
    FOR reference IN SELECT * FROM millrace_region.foreign_keys WHERE shared_id IN (child, parent) LOOP
        IF reference.child = shared_id THEN
            PERFORM millrace_region.make_action(shared, reference);
        END IF;
        PERFORM millrace_region.make_probe(kind, millrace_region.end_of(reference, columns), shared.stored)
        FROM (VALUES ('child', reference.child, reference.child_columns), ('parent', reference.parent, reference.parent_columns))
            ends (kind, id, columns)
        WHERE id = shared_id AND shared.stored IS NOT NULL;
    END LOOP;
    PERFORM millrace_region.make_triggers(shared);
    FOR statement IN
        SELECT format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT millrace_region.fresh_uuid()', shared.parent, attname)
        FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE adrelid = shared.parent AND pg_get_expr(adbin, adrelid) = 'gen_random_uuid()' AND EXISTS (
            SELECT FROM millrace_region.keys WHERE table_id = shared_id AND global AND attname = ANY (columns))
    LOOP
        EXECUTE statement;
    END LOOP;
    IF shared.regional THEN
        PERFORM millrace_region.make_proposal(shared_id);
    END IF;
END $$;
