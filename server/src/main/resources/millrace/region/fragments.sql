-- Pieces of the SQL that refresh() writes. A key is described by the same arrays whether it is unique or foreign.

CREATE OR REPLACE FUNCTION millrace_region.schema_of(table_id int) RETURNS text
LANGUAGE sql IMMUTABLE RETURN 'millrace_table_' || table_id::text;

-- A column's name as a field of a row variable. PL/pgSQL reserves words, such as "begin", that quote_ident() leaves bare.
CREATE OR REPLACE FUNCTION millrace_region.field(name text) RETURNS text
LANGUAGE sql IMMUTABLE RETURN '"' || replace(name, '"', '""') || '"';

CREATE OR REPLACE FUNCTION millrace_region.action_name(foreign_key text) RETURNS text
LANGUAGE sql IMMUTABLE RETURN 'act ' || left(encode(sha256(convert_to(foreign_key, 'UTF8')), 'hex'), 16);

-- The type that a column's values are hashed and sought as. Wide enough that any comparable value fits.
CREATE OR REPLACE FUNCTION millrace_region.search_type(declared oid) RETURNS oid
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT CASE
            WHEN typtype = 'd' THEN millrace_region.search_type(typbasetype)
            WHEN oid IN ('int2'::regtype, 'int4'::regtype) THEN 'int8'::regtype
            WHEN oid = 'varchar'::regtype THEN 'text'::regtype
            ELSE oid END
        FROM pg_type WHERE oid = declared);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.collate_clause(id oid) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = id), '')
$$;

CREATE OR REPLACE FUNCTION millrace_region.equality_of(class oid) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce((
        SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
        FROM pg_opclass c JOIN pg_amop ON amopfamily = opcfamily AND amoplefttype = opcintype AND amoprighttype = opcintype
        JOIN pg_operator o ON o.oid = amopopr
        WHERE c.oid = class AND amopstrategy = 3), 'OPERATOR(pg_catalog.=)')
$$;

-- A foreign key, seen from one of its ends, in the terms of the parent's columns.
CREATE OR REPLACE FUNCTION millrace_region.end_of(reference millrace_region.foreign_keys, columns text[])
RETURNS millrace_region.keys LANGUAGE plpgsql STABLE AS $$
DECLARE
    key millrace_region.keys;
BEGIN
    key.table_id := reference.child;
    key.name := reference.name;
    key.columns := columns;
    SELECT array_agg(quote_ident(columns[n]) ORDER BY n),
        array_agg(format_type(sought, -1) ORDER BY n),
        array_agg(millrace_region.collate_clause(attcollation) ORDER BY n),
        array_agg(millrace_region.equality_of((
            SELECT c.oid FROM pg_opclass c JOIN pg_am m ON m.oid = opcmethod
            WHERE amname = 'btree' AND opcdefault AND opcintype = sought)) ORDER BY n)
    INTO key.expressions, key.search_types, key.collations, key.operators
    FROM unnest(reference.parent_columns) WITH ORDINALITY AS c (name, n)
    JOIN pg_attribute ON attname = c.name AND attrelid = (SELECT parent FROM millrace_region.tables WHERE id = reference.parent),
        millrace_region.search_type(atttypid) sought;
    RETURN key;
END $$;

-- The arguments of a template are a column's number, expression, search type, COLLATE clause and operator.
CREATE OR REPLACE FUNCTION millrace_region.for_column(key millrace_region.keys, template text, n int) RETURNS text
LANGUAGE sql STABLE RETURN format(
    template, n, coalesce(millrace_region.field(key.columns[n]), key.expressions[n]),
    key.search_types[n], key.collations[n], key.operators[n]);

CREATE OR REPLACE FUNCTION millrace_region.each_column(key millrace_region.keys, template text, separator text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(millrace_region.for_column(key, template, n), separator ORDER BY n)
    FROM generate_subscripts(key.expressions, 1) n
$$;

-- The template for a column's value in a row variable.
CREATE OR REPLACE FUNCTION millrace_region.value_in(key millrace_region.keys, variable text) RETURNS text
LANGUAGE sql STABLE RETURN CASE WHEN key.columns IS NULL
    THEN '((SELECT %2$s FROM (SELECT ' || variable || '.*) t)::%3$s%4$s)'
    ELSE '(' || variable || '.%2$s::%3$s%4$s)' END;

-- Equal keys must collide however they are spelt, so each type's own hash function is used if it has one.
CREATE OR REPLACE FUNCTION millrace_region.hash_of(key millrace_region.keys, value text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    hash text := quote_literal(hashtextextended(key.name COLLATE "C", key.table_id)) || '::bigint';
    column_value text;
BEGIN
    FOR n IN 1 .. cardinality(key.expressions) LOOP
        column_value := millrace_region.for_column(key, value, n);
        BEGIN
            EXECUTE format('SELECT hash_array_extended(ARRAY[NULL::%s], 0)', key.search_types[n]);
            hash := format('hash_array_extended(ARRAY[%s], %s)', column_value, hash);
        EXCEPTION WHEN undefined_function THEN
            hash := format('hashtextextended(%s::text COLLATE "C", %s)', column_value, hash);
        END;
    END LOOP;
    RETURN hash;
END $$;

-- The one lock that stands for all claims of a kind on a constraint.
CREATE OR REPLACE FUNCTION millrace_region.bulk_claim_of(key millrace_region.keys, is_shared boolean) RETURNS int
LANGUAGE sql STABLE RETURN hashtext(concat_ws(' ', key.table_id, is_shared, key.name) COLLATE "C");

-- A row variable's key as an array of texts, or null if the index leaves the row out.
CREATE OR REPLACE FUNCTION millrace_region.texts_of(key millrace_region.keys, variable text) RETURNS text
LANGUAGE sql STABLE RETURN format(
    'CASE WHEN num_nulls(%s) = 0%s THEN ARRAY[%s] END',
    millrace_region.each_column(key, millrace_region.value_in(key, variable), ', '),
    ' AND (SELECT ' || key.predicate || ' FROM (SELECT ' || variable || '.*) t)',
    millrace_region.each_column(key, 'concat(' || millrace_region.value_in(key, variable) || ') COLLATE "C"', ', '));

-- A FROM item, k, with the numbered keys of the parameter.
CREATE OR REPLACE FUNCTION millrace_region.given_keys(key millrace_region.keys, source text) RETURNS text
LANGUAGE sql STABLE RETURN format(
    '(SELECT key::int AS "key number", %s FROM jsonb_each(%s)) k',
    millrace_region.each_column(key, '(value ->> (%1$s - 1))::%3$s%4$s AS "key %1$s"', ', '), source);

CREATE OR REPLACE FUNCTION millrace_region.matches_given(key millrace_region.keys) RETURNS text
LANGUAGE sql STABLE RETURN concat(
    millrace_region.each_column(key, '(%2$s) %5$s k."key %1$s"%4$s', ' AND '), ' AND (' || key.predicate || ')');
