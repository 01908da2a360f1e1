-- Foreign keys with a regional table at either end. The primary region has a real table at both ends, so while a
-- statement runs they are constraints there, NOT VALID, and Postgres itself checks, names, renames and drops them.

CREATE OR REPLACE FUNCTION millrace_region.column_list(columns text[]) RETURNS text
LANGUAGE sql IMMUTABLE RETURN (SELECT '(' || string_agg(quote_ident(name), ', ') || ')' FROM unnest(columns) name);

CREATE OR REPLACE FUNCTION millrace_region.column_names(relation regclass, numbers int2[]) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT array_agg(attname::text COLLATE "default" ORDER BY place)
    FROM unnest(numbers) WITH ORDINALITY AS listed (number, place)
    JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
$$;

CREATE OR REPLACE FUNCTION millrace_region.action_words(action "char") RETURNS text
LANGUAGE sql IMMUTABLE RETURN CASE action
    WHEN 'r' THEN 'RESTRICT' WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT'
        ELSE 'NO ACTION' END;

-- Gives the constraints that it has made.
CREATE OR REPLACE FUNCTION millrace_region.lend_references(opened int[]) RETURNS SETOF oid
LANGUAGE plpgsql AS $$
DECLARE
    reference record;
BEGIN
    FOR reference IN
        SELECT f.*, c.stored AS child_table, p.stored AS parent_table
        FROM millrace_region.foreign_keys f
        JOIN millrace_region.tables c ON c.id = f.child JOIN millrace_region.tables p ON p.id = f.parent
        WHERE ARRAY[f.child, f.parent] && opened
    LOOP
        EXECUTE format(
            'ALTER TABLE %s ADD CONSTRAINT %I FOREIGN KEY %s REFERENCES %s %s %s '
                || 'ON UPDATE %s ON DELETE %s %s %s %s NOT VALID',
            reference.child_table, reference.name, millrace_region.column_list(reference.child_columns),
            reference.parent_table, millrace_region.column_list(reference.parent_columns),
            CASE WHEN reference.match_full THEN 'MATCH FULL' END,
            millrace_region.action_words(reference.on_update),
            millrace_region.action_words(reference.on_delete), millrace_region.column_list(reference.set_columns),
            CASE WHEN reference.is_deferrable THEN 'DEFERRABLE' END,
            CASE WHEN reference.is_deferred THEN 'INITIALLY DEFERRED' END);
        RETURN QUERY SELECT oid FROM pg_constraint WHERE conrelid = reference.child_table AND conname = reference.name;
    END LOOP;
END $$;

-- Adds one of a plan's foreign keys. Gives the constraint if its rows are not to be checked.
CREATE OR REPLACE FUNCTION millrace_region.add_reference(client jsonb, child millrace_region.tables, reference jsonb)
RETURNS SETOF oid LANGUAGE plpgsql AS $$
DECLARE
    parent millrace_region.tables :=
        millrace_region.shared_table(millrace_region.resolve(reference -> 'target', client -> 'schemas'));
    earlier oid[] := ARRAY(SELECT oid FROM pg_constraint WHERE conrelid = child.stored);
BEGIN
    PERFORM millrace_region.execute_as(client, format(
        'ALTER TABLE %s ADD %s REFERENCES %s %s %s', child.stored, reference ->> 'head',
        coalesce(parent.stored::text, millrace_region.quoted(reference -> 'target')), reference ->> 'tail',
        CASE WHEN child.regional OR parent.regional THEN 'NOT VALID' END));
    RETURN QUERY SELECT oid FROM pg_constraint
    WHERE conrelid = child.stored AND oid <> ALL (earlier) AND (reference -> 'not_valid')::boolean;
END $$;

-- Turns constraints back into rows of foreign_keys. Gives a check for each that is not among those trusted.
CREATE OR REPLACE FUNCTION millrace_region.collect_references(opened int[], trusted oid[]) RETURNS SETOF jsonb
LANGUAGE plpgsql AS $$
DECLARE
    native pg_constraint;
    reference millrace_region.foreign_keys;
BEGIN
    DELETE FROM millrace_region.foreign_keys WHERE ARRAY[child, parent] && opened;
    FOR native IN
        SELECT * FROM pg_constraint
        WHERE contype = 'f' AND conparentid = 0
            AND ARRAY[conrelid, confrelid] && ARRAY(SELECT stored::oid FROM millrace_region.tables WHERE regional)
        ORDER BY oid
    LOOP
        reference := ROW(
            (SELECT id FROM millrace_region.tables WHERE stored = native.conrelid), native.conname,
            millrace_region.column_names(native.conrelid, native.conkey),
            (SELECT id FROM millrace_region.tables WHERE stored = native.confrelid),
            millrace_region.column_names(native.confrelid, native.confkey), native.confupdtype, native.confdeltype,
            millrace_region.column_names(native.conrelid, native.confdelsetcols), native.confmatchtype = 'f',
            native.condeferrable, native.condeferred);
        IF reference.child IS NULL OR reference.parent IS NULL THEN
            RAISE feature_not_supported USING
                MESSAGE = format(
                    'foreign key "%s" joins a regional table to %s, which is not shared', native.conname,
                    CASE WHEN reference.child IS NULL THEN native.conrelid ELSE native.confrelid END::regclass),
                HINT = 'Use ALTER DATABASE SHARE TABLE first.';
        ELSIF to_jsonb(native) -> 'conenforced' = 'false' THEN
            RAISE feature_not_supported USING MESSAGE = 'a foreign key of a regional table cannot be NOT ENFORCED';
        ELSIF EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid IN (native.conrelid, native.confrelid)) THEN
            RAISE feature_not_supported USING
                MESSAGE = 'a foreign key cannot join a regional table to a partitioned one';
        END IF;
        INSERT INTO millrace_region.foreign_keys VALUES (reference.*);
        IF native.oid <> ALL (trusted) THEN
            RETURN QUERY SELECT millrace_region.reference_checks(reference, native.conpfeqop);
        END IF;
        EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', native.conrelid::regclass, native.conname);
    END LOOP;
END $$;
