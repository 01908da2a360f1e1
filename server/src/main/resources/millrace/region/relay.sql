-- How this Postgres reaches its relay, and through it the other regions.

-- With a generic plan the request travels as a parameter, and not inside SQL.
CREATE OR REPLACE FUNCTION millrace_region.ask(question jsonb) RETURNS jsonb[]
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    written text := question::text;
BEGIN
    RETURN ARRAY(SELECT reply FROM millrace_region.relay WHERE request = written);
END $$;

-- This row commits or aborts with the transaction, and so tells the other regions what to do with their parts.
CREATE OR REPLACE FUNCTION millrace_region.decide(decision text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM millrace_region.require_read_committed();
    INSERT INTO millrace_region.decisions VALUES (decision, true) ON CONFLICT DO NOTHING;
END $$;

-- Whether a transaction of this region committed. It waits for one that is running, and fences off one that never
-- decided. The update makes it durable, even if the transaction committed asynchronously.
CREATE OR REPLACE FUNCTION millrace_region.outcome(decision text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    result boolean;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    INSERT INTO millrace_region.decisions AS d VALUES (decision, false)
    ON CONFLICT (id) DO UPDATE SET committed = d.committed
    RETURNING committed INTO result;
    RETURN result;
END $$;

-- Runs an operation that writes, with a payload for each region, as part of this transaction.
CREATE OR REPLACE FUNCTION millrace_region.tell(operation text, requests jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    here text := millrace_region.here();
    replies jsonb := '{}';
    reply jsonb;
BEGIN
    PERFORM millrace_region.require_read_committed();
    IF requests ? here THEN
        EXECUTE format('SELECT millrace_region.%I($1)', operation) INTO reply USING requests -> here;
        replies := jsonb_build_object(here, reply);
    END IF;
    IF requests - here <> '{}' THEN
        FOREACH reply IN ARRAY millrace_region.ask(jsonb_build_object(
            'operation', operation,
            'payloads', (SELECT jsonb_object_agg(key, value::text) FROM jsonb_each(requests - here))))
        LOOP
            IF reply ? 'decision' THEN
                PERFORM millrace_region.decide(reply ->> 'decision');
            ELSE
                replies := replies || jsonb_build_object(reply ->> 'region', reply -> 'reply');
            END IF;
        END LOOP;
    END IF;
    RETURN replies;
END $$;

-- The roles that may use a shared table, and Millrace's own. Each logs in to the relay with a password of its own, so
-- the relay knows whose privileges Postgres has checked.
CREATE OR REPLACE FUNCTION millrace_region.wanted_mappings() RETURNS TABLE (server name, role name, password text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.srvname, r.rolname, encode(sha256(convert_to(n.secret || r.rolname, 'UTF8')), 'hex')
    FROM millrace_region.node n, pg_foreign_server s, (
        SELECT oid, rolname FROM pg_roles
        WHERE rolname = current_user OR (rolname !~ '^pg_' AND EXISTS (
            SELECT FROM millrace_region.tables t
            WHERE has_any_column_privilege(pg_roles.oid, t.parent, 'SELECT, INSERT, UPDATE')
                OR has_table_privilege(pg_roles.oid, t.parent, 'DELETE, TRUNCATE')))) r
    WHERE starts_with(s.srvname, millrace_region.server_of('')) OR (s.srvname = 'millrace' AND r.rolname = current_user)
$$;

-- Points a foreign server for each other member at the relay, and maps roles to them. It changes only what differs.
CREATE OR REPLACE FUNCTION millrace_region.connect() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    node millrace_region.node;
    statement text;
BEGIN
    PERFORM pg_advisory_xact_lock(millrace_region.lock_class('connect'), 0);
    SELECT * INTO node FROM millrace_region.node;
    FOR statement IN
        SELECT format(
            $sql$CREATE SERVER %I FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, port %L, dbname %L,
                application_name '%%p', sslmode 'disable', gssencmode 'disable', async_capable 'true',
                fetch_size '1000', batch_size '1000')$sql$,
            millrace_region.server_of(name), node.relay_host, node.relay_port, name)
        FROM millrace_region.members
        WHERE name <> node.name
            AND NOT EXISTS (SELECT FROM pg_foreign_server WHERE srvname = millrace_region.server_of(name))
        UNION ALL
        SELECT CASE
            WHEN srvname <> 'millrace' AND srvname <> ALL (SELECT millrace_region.server_of(name) FROM millrace_region.members)
                THEN format('DROP SERVER %I CASCADE', srvname)
            WHEN NOT srvoptions @> ARRAY['host=' || node.relay_host, 'port=' || node.relay_port]
                THEN format('ALTER SERVER %I OPTIONS (SET host %L, SET port %L)', srvname, node.relay_host, node.relay_port)
            END
        FROM pg_foreign_server
        WHERE srvname = 'millrace' OR starts_with(srvname, millrace_region.server_of(''))
    LOOP
        CONTINUE WHEN statement IS NULL;
        EXECUTE statement;
    END LOOP;
    FOR statement IN SELECT * FROM millrace_region.mapping_changes() LOOP
        EXECUTE statement;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.mapping_changes() RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN w.role IS NULL THEN format('DROP USER MAPPING FOR %I SERVER %I', m.usename, m.srvname)
        WHEN m.usename IS NULL THEN format(
            'CREATE USER MAPPING FOR %I SERVER %I OPTIONS (user %L, password %L)', w.role, w.server, w.role, w.password)
        ELSE format(
            'ALTER USER MAPPING FOR %I SERVER %I OPTIONS (SET user %L, SET password %L)', w.role, w.server, w.role, w.password)
        END
    FROM millrace_region.wanted_mappings() w
    FULL JOIN (
        SELECT * FROM pg_user_mappings WHERE starts_with(srvname, millrace_region.server_of('')) OR srvname = 'millrace') m
        ON m.srvname = w.server AND m.usename = w.role
    WHERE w.role IS NULL OR m.usename IS NULL OR NOT m.umoptions @> ARRAY['password=' || w.password]
$$;
