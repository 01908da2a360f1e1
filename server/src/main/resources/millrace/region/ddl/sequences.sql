-- Keeps the regions' copies of a sequence apart. Its values are origin + step * n, and a region takes those whose n
-- leaves its slot when divided by 16.

-- This region's first value that does not come before the bound.
CREATE OR REPLACE FUNCTION millrace_region.value_from(shared millrace_region.sequences, bound numeric) RETURNS numeric
LANGUAGE sql STABLE AS $$
    SELECT shared.origin + shared.step * (
        slot + 16 * ceil(((bound - shared.origin)::numeric(50, 25) / shared.step - slot) / 16))
    FROM millrace_region.members WHERE name = millrace_region.here()
$$;

-- No value from this one on has been drawn here.
CREATE OR REPLACE FUNCTION millrace_region.unused_from(shared millrace_region.sequences) RETURNS numeric
LANGUAGE plpgsql AS $$
DECLARE
    result numeric;
BEGIN
    EXECUTE format('SELECT last_value::numeric + is_called::int * $1 FROM %s', shared.sequence)
    INTO result USING shared.step;
    RETURN result;
END $$;

-- Moves the sequence on to this region's series, and past a bound if there is one.
CREATE OR REPLACE FUNCTION millrace_region.interleave(target regclass, bound numeric) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    shared millrace_region.sequences := (SELECT s FROM millrace_region.sequences s WHERE sequence = target);
    unused numeric;
BEGIN
    -- This locks out nextval(), so it comes before the reading.
    EXECUTE format(
        'ALTER SEQUENCE %s INCREMENT BY %s START WITH %s', target, 16 * shared.step::numeric,
        millrace_region.value_from(shared, (SELECT seqstart FROM pg_sequence WHERE seqrelid = target)));
    unused := millrace_region.unused_from(shared);
    EXECUTE format('ALTER SEQUENCE %s RESTART WITH %s', target, millrace_region.value_from(
        shared, CASE WHEN shared.step > 0 THEN greatest(unused, bound) ELSE least(unused, bound) END));
END $$;

CREATE OR REPLACE FUNCTION millrace_region.share_sequence(client jsonb, target regclass) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT millrace_region.is_local(target) THEN
        RETURN false;
    END IF;
    PERFORM millrace_region.require_owner(client, target);
    INSERT INTO millrace_region.sequences SELECT seqrelid, seqincrement, seqstart FROM pg_sequence
    WHERE seqrelid = target;
    RETURN true;
END $$;

-- In the primary region: interleaves the sequences that are new or altered, and describes them for the others.
CREATE OR REPLACE FUNCTION millrace_region.announce_sequences() RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    shared millrace_region.sequences;
    definition pg_sequence;
    announced jsonb := '[]';
BEGIN
    FOR shared IN SELECT * FROM millrace_region.sequences WHERE file IS DISTINCT FROM pg_relation_filenode(sequence)
    LOOP
        SELECT * INTO definition FROM pg_sequence WHERE seqrelid = shared.sequence;
        IF definition.seqcycle THEN
            RAISE feature_not_supported USING
                MESSAGE = format('sequence %s cannot CYCLE, since regions share it', shared.sequence);
        ELSIF definition.seqincrement NOT IN (shared.step, 16 * shared.step::numeric) THEN
            RAISE feature_not_supported USING
                MESSAGE = format('the increment of sequence %s cannot change, since regions share it', shared.sequence);
        END IF;
        announced := announced || jsonb_build_object(
            'name', shared.sequence::text,
            'step', shared.step,
            'origin', shared.origin,
            'unused', millrace_region.unused_from(shared),
            'options', format(
                'AS %s MINVALUE %s MAXVALUE %s CACHE %s',
                definition.seqtypid::regtype, definition.seqmin, definition.seqmax, definition.seqcache),
            'owner', (SELECT relowner::regrole::text FROM pg_class WHERE oid = shared.sequence),
            'privileges', millrace_region.describe_privileges(shared.sequence));
        PERFORM millrace_region.interleave(shared.sequence, NULL);
        UPDATE millrace_region.sequences SET file = pg_relation_filenode(sequence) WHERE sequence = shared.sequence;
    END LOOP;
    RETURN announced;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.follow_sequence(announced jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    target regclass := announced ->> 'name';
BEGIN
    INSERT INTO millrace_region.sequences
    VALUES (target, (announced -> 'step')::bigint, (announced -> 'origin')::bigint)
    ON CONFLICT DO NOTHING;
    -- A foreign table's new sequence has only a name.
    EXECUTE format('ALTER SEQUENCE %s %s', target, announced ->> 'options')
        || CASE WHEN FOUND THEN format(' START WITH %s RESTART WITH %s', announced -> 'origin', announced -> 'origin')
            ELSE '' END;
    PERFORM millrace_region.interleave(target, (announced -> 'unused')::numeric);
    PERFORM millrace_region.mirror_access(target, announced);
END $$;

-- A slot that changes hands must start past all that its last holder drew. So regions compare these when one
-- comes or goes.
CREATE OR REPLACE FUNCTION millrace_region.sequence_marks() RETURNS jsonb
LANGUAGE sql AS $$
    SELECT coalesce(jsonb_object_agg(sequence::text, millrace_region.unused_from(s)), '{}')
    FROM millrace_region.sequences s WHERE pg_relation_filenode(sequence) IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION millrace_region.pass_marks(marks jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM millrace_region.interleave(name::regclass, mark::numeric)
    FROM jsonb_array_elements(marks) of_region, jsonb_each(of_region) pairs (name, mark);
END $$;
