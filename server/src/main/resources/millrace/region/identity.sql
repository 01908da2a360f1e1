-- Who and where a statement is.

CREATE OR REPLACE FUNCTION millrace_region.here() RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN {here}::text;

CREATE OR REPLACE FUNCTION millrace_region.primary_region() RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN {primary}::text;

CREATE OR REPLACE FUNCTION millrace_region.regions() RETURNS text[]
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER
RETURN ARRAY(SELECT name COLLATE "default" FROM millrace_region.members ORDER BY members.name);

CREATE OR REPLACE FUNCTION millrace_region.server_of(region text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 'millrace ' || region;

-- Whether this session works for another region's client. Anyone can set the setting, but not the login.
CREATE OR REPLACE FUNCTION millrace_region.on_leg() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN current_setting('millrace.leg', true) = 'on'
    THEN (SELECT rolsuper FROM pg_roles WHERE rolname = session_user) ELSE false END;

-- The client's role, which SECURITY DEFINER hides from current_user.
CREATE OR REPLACE FUNCTION millrace_region.caller() RETURNS name
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE current_setting('role') WHEN 'none' THEN session_user ELSE current_setting('role')::name END;

CREATE OR REPLACE FUNCTION millrace_region.require_read_committed() RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE feature_not_supported USING
            MESSAGE = 'a statement that depends on other regions cannot run at '
                || upper(current_setting('transaction_isolation')),
            DETAIL = 'There is no snapshot across regions.',
            HINT = 'Use READ COMMITTED.';
    END IF;
END $$;

-- Whether whoever may read a table may read all of it.
CREATE OR REPLACE FUNCTION millrace_region.is_searchable(relation regclass) RETURNS boolean
LANGUAGE sql STABLE
RETURN (SELECT NOT relrowsecurity FROM pg_class WHERE oid = relation)
    AND NOT EXISTS (
        SELECT FROM pg_attribute a, aclexplode(a.attacl) acl
        WHERE a.attrelid = relation AND NOT a.attisdropped AND acl.privilege_type = 'SELECT');
