-- Runs users' SQL with no more than their own privileges.

-- Those that can change what a schema change means, or what its client hears.
CREATE OR REPLACE FUNCTION millrace_region.carried_settings() RETURNS text[]
LANGUAGE sql IMMUTABLE RETURN ARRAY[
    'array_nulls', 'check_function_bodies', 'client_min_messages', 'datestyle', 'default_table_access_method',
    'default_tablespace', 'default_toast_compression', 'intervalstyle', 'maintenance_work_mem', 'password_encryption',
    'standard_conforming_strings', 'timezone', 'transform_null_equals', 'xmloption'];

-- SET ROLE would let the SQL take the role off again. Within a SECURITY DEFINER function Postgres forbids that, so the
-- role gets one for as long as the statement runs. The client is an object with a role, and maybe schemas and settings.
-- With is_query, it gives the first value of the result.
CREATE OR REPLACE FUNCTION millrace_region.execute_as(client jsonb, statement text, is_query boolean DEFAULT false)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    settings jsonb := (
        SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(client -> 'settings')
        WHERE key = ANY (millrace_region.carried_settings()));
    path text := CASE WHEN client ? 'schemas'
        THEN (
            SELECT coalesce(string_agg(quote_ident(name), ', ') || ', pg_temp', '')
            FROM jsonb_array_elements_text(client -> 'schemas') name)
        ELSE 'pg_catalog, pg_temp' END;
    sandbox regprocedure;
    result text;
BEGIN
    -- Its SET clauses restore the settings afterwards.
    EXECUTE format(
        'CREATE FUNCTION millrace_region.sandbox(text, jsonb, boolean, OUT result text) '
            || 'LANGUAGE plpgsql SECURITY DEFINER %s AS %L',
        (SELECT string_agg(format('SET %I FROM CURRENT', name), ' ')
            FROM unnest(millrace_region.carried_settings() || 'search_path'::text) name),
        $body$BEGIN
            PERFORM set_config(key, value, true) FROM jsonb_each_text($2);
            IF $3 THEN EXECUTE $1 INTO result; ELSE EXECUTE $1; END IF;
        END$body$);
    sandbox := 'millrace_region.sandbox(text, jsonb, boolean)'::text::regprocedure;
    EXECUTE format('ALTER FUNCTION %s OWNER TO %I', sandbox, client ->> 'role');
    INSERT INTO millrace_region.executing VALUES (client ->> 'role');
    EXECUTE 'SELECT millrace_region.sandbox($1, $2, $3)' INTO result
    USING statement, settings || jsonb_build_object('search_path', path), is_query;
    -- A plain SET outlasts the function that it is in.
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    DELETE FROM millrace_region.executing;
    IF EXISTS (SELECT FROM pg_proc WHERE oid = sandbox) THEN
        EXECUTE format('DROP FUNCTION %s', sandbox);
    END IF;
    RETURN result;
END $$;

-- For SQL that Millrace writes, but in which Postgres may evaluate a user's expressions.
CREATE OR REPLACE FUNCTION millrace_region.execute_for(client jsonb, statement text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM millrace_region.execute_as(jsonb_build_object('role', client -> 'role'), statement);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.require_owner(client jsonb, relation regclass) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = relation);
BEGIN
    IF NOT pg_has_role(client ->> 'role', class.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            'must be owner of %s %s', CASE class.relkind WHEN 'S' THEN 'sequence' WHEN 'v' THEN 'view' ELSE 'table' END,
            class.relname);
    END IF;
END $$;
