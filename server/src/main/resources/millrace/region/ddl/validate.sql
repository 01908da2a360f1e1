-- Checks the rows of all regions against a new key or foreign key. The primary region writes each check, and the
-- client's region runs it once the tables are locked everywhere. Its query gives the key of a row at fault.

CREATE OR REPLACE FUNCTION millrace_region.key_check(key millrace_region.keys) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'query', format(
            'SELECT concat_ws('', '', %1$s) FROM (SELECT %2$s FROM %3$s WHERE %4$s) keys '
                || 'WHERE num_nulls(%1$s) = 0 GROUP BY %1$s HAVING count(*) > 1 LIMIT 1',
            millrace_region.each_column(key, 'k%1$s', ', '),
            millrace_region.each_column(key, '(%2$s)%4$s AS k%1$s', ', '),
            parent, coalesce(key.predicate, 'true')),
        -- Expressions are the owner's code.
        'role', CASE WHEN key.columns IS NULL THEN pg_get_userbyid(relowner) END,
        'code', '23505',
        'message', format('could not create unique index "%s"', key.name),
        'detail', ARRAY[format('Key (%s)=(', array_to_string(key.expressions, ', ')), ') is duplicated.'],
        'table', relname,
        'constraint', key.name)
    FROM millrace_region.tables JOIN pg_class c ON c.oid = parent WHERE id = key.table_id
$$;

-- Cast so that the operator which Postgres chose for the constraint is the only one that fits.
CREATE OR REPLACE FUNCTION millrace_region.operand(alias text, column_name text, wanted oid) RETURNS text
LANGUAGE sql STABLE RETURN format('%s.%I', alias, column_name)
    || (SELECT CASE typtype WHEN 'p' THEN '' ELSE '::' || format_type(wanted, -1) END FROM pg_type WHERE oid = wanted);

CREATE OR REPLACE FUNCTION millrace_region.reference_checks(reference millrace_region.foreign_keys, operators oid[])
RETURNS SETOF jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'query', format('SELECT %s FROM %s c WHERE %s LIMIT 1', shown, child.parent, fault),
        'tables', ARRAY[child.id, parent.id],
        'code', '23503',
        'message', format(
            'insert or update on table "%s" violates foreign key constraint "%s"', c.relname, reference.name),
        'detail', detail,
        'table', c.relname,
        'constraint', reference.name)
    FROM millrace_region.tables child JOIN pg_class c ON c.oid = child.parent,
        millrace_region.tables parent JOIN pg_class p ON p.oid = parent.parent,
    LATERAL (
        SELECT string_agg(format('c.%I', child_column), ', ' ORDER BY place),
            string_agg(format(
                '%s OPERATOR(%s.%s) %s%s', millrace_region.operand('p', parent_column, oprleft),
                oprnamespace::regnamespace, oprname, millrace_region.operand('c', child_column, oprright),
                millrace_region.collate_clause(attcollation)), ' AND ')
        FROM unnest(reference.child_columns, reference.parent_columns, operators)
            WITH ORDINALITY AS pairs (child_column, parent_column, operator, place)
        JOIN pg_operator o ON o.oid = operator
        JOIN pg_attribute ON attrelid = p.oid AND attname = parent_column) written (columns, matches),
    LATERAL (
        SELECT format('concat_ws('', '', %s)', columns),
            format('num_nulls(%s) = 0 AND NOT EXISTS (SELECT FROM %s p WHERE %s)', columns, parent.parent, matches),
            ARRAY[
                format('Key (%s)=(', array_to_string(reference.child_columns, ', ')),
                format(') is not present in table "%s".', p.relname)]
        UNION ALL
        SELECT '''''', format('num_nulls(%s) NOT IN (0, %s)', columns, cardinality(operators)),
            ARRAY['MATCH FULL does not allow mixing of null and nonnull key values.', '']
        WHERE reference.match_full AND cardinality(operators) > 1) faults (shown, fault, detail)
    WHERE child.id = reference.child AND parent.id = reference.parent
$$;

-- With row_security off, a policy that would hide rows from the check raises an error instead.
CREATE OR REPLACE FUNCTION millrace_region.run_check(wanted jsonb) RETURNS void
LANGUAGE plpgsql SET row_security = off AS $$
DECLARE
    culprit text;
BEGIN
    IF wanted ->> 'role' IS NULL THEN
        EXECUTE wanted ->> 'query' INTO culprit;
    ELSE
        culprit := millrace_region.execute_as(wanted, wanted ->> 'query', true);
    END IF;
    IF culprit IS NOT NULL THEN
        RAISE USING ERRCODE = wanted ->> 'code', MESSAGE = wanted ->> 'message', TABLE = wanted ->> 'table',
            CONSTRAINT = wanted ->> 'constraint',
            DETAIL = (wanted -> 'detail' ->> 0) || culprit || (wanted -> 'detail' ->> 1);
    END IF;
END $$;
