-- The views that an upsert is lowered onto. None has rows: each hands back whatever is inserted into it.
--
--   "proposed <id>"     applies the table's defaults, assignment casts and generated columns
--   "overriding <id>"   the same, for OVERRIDING SYSTEM VALUE
--   "written <id>"      takes the rows that were written, to give the client's RETURNING and command tag
--   written             the same without RETURNING, for any table

CREATE OR REPLACE FUNCTION millrace_region.echo() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RETURN NEW;
END $$;

CREATE OR REPLACE VIEW millrace_region.written AS SELECT NULL::bigint AS n WHERE false;
CREATE OR REPLACE TRIGGER echo INSTEAD OF INSERT ON millrace_region.written
    FOR EACH ROW EXECUTE FUNCTION millrace_region.echo();
GRANT INSERT ON millrace_region.written TO PUBLIC;

-- An identity column draws from its sequence with no privilege on it, so this asks only for the right to insert.
CREATE OR REPLACE FUNCTION millrace_region.next_identity(parent regclass, column_name text, sequence regclass)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT has_any_column_privilege(millrace_region.caller(), parent, 'INSERT') OR NOT EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = sequence AND refobjid = parent AND deptype = 'i')
    THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for column %s of %s', column_name, parent);
    END IF;
    RETURN nextval(sequence);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.drop_proposal(table_id int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    EXECUTE format(
        'DROP VIEW IF EXISTS millrace_region."proposed %1$s", millrace_region."overriding %1$s",
            millrace_region."written %1$s";
        DROP FUNCTION IF EXISTS millrace_region."propose %1$s"()',
        table_id);
END $$;

CREATE OR REPLACE FUNCTION millrace_region.make_proposal(table_id int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parent regclass := (SELECT t.parent FROM millrace_region.tables t WHERE t.id = table_id);
    refusal CONSTANT text := $f$
        IF num_nonnulls(NEW.%I) > 0 THEN
            RAISE generated_always USING MESSAGE = %L;
        END IF;$f$;
    identities text := '';
    generated text := '';
    defaults text := '';
    c record;
    kind text;
BEGIN
    PERFORM millrace_region.drop_proposal(table_id);
    FOR c IN
        SELECT attname AS name, attidentity = 'a' AS always, attgenerated <> '' AS computed,
            format('cannot insert a non-DEFAULT value into column "%s"', attname) AS message,
            CASE WHEN attidentity = '' THEN pg_get_expr(adbin, adrelid) ELSE format(
                'millrace_region.next_identity(%L, %L, %L)',
                parent, attname, pg_get_serial_sequence(parent::text, attname)) END AS value
        FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = parent AND attnum > 0 AND NOT attisdropped AND (atthasdef OR attidentity <> '')
        ORDER BY attnum
    LOOP
        IF c.computed THEN
            generated := generated || format(refusal, c.name, c.message)
                || format(' NEW.%I := (SELECT %s FROM (SELECT NEW.*) proposed);', c.name, c.value);
            CONTINUE;
        END IF;
        IF c.always THEN
            identities := identities || format(refusal, c.name, c.message) || format(' NEW.%I := %s;', c.name, c.value);
        END IF;
        FOREACH kind IN ARRAY CASE WHEN c.always THEN ARRAY['overriding'] ELSE ARRAY['overriding', 'proposed'] END LOOP
            defaults := defaults || format(
                'ALTER VIEW millrace_region."%s %s" ALTER %I SET DEFAULT %s;', kind, table_id, c.name, c.value);
        END LOOP;
    END LOOP;
    EXECUTE format(
        'CREATE FUNCTION millrace_region."propose %s"() RETURNS trigger LANGUAGE plpgsql AS %L',
        table_id,
        format(
            E'#variable_conflict use_column\nBEGIN IF TG_ARGV[0] = ''proposed'' THEN %s END IF; %s RETURN NEW; END',
            identities, generated));
    FOREACH kind IN ARRAY ARRAY['proposed', 'overriding', 'written'] LOOP
        EXECUTE format(
            'CREATE VIEW millrace_region.%1$I AS SELECT (NULL::%2$s).* WHERE false;
            CREATE TRIGGER echo INSTEAD OF INSERT ON millrace_region.%1$I
                FOR EACH ROW EXECUTE FUNCTION millrace_region.%3$I(%4$L);
            GRANT SELECT, INSERT ON millrace_region.%1$I TO PUBLIC',
            kind || ' ' || table_id,
            (SELECT reltype::regtype FROM pg_class WHERE oid = parent),
            CASE kind WHEN 'written' THEN 'echo' ELSE 'propose ' || table_id END,
            kind);
    END LOOP;
    EXECUTE defaults;
END $$;
