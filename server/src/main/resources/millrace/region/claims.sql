-- A claim is an advisory lock on a key, held by the transaction that writes the row. Whoever writes a key claims it in
-- the row's region and only then looks in the others, so of two rivals at least one sees the other.

-- The first half of a two-part advisory lock.
CREATE OR REPLACE FUNCTION millrace_region.lock_class(purpose text) RETURNS int
LANGUAGE sql IMMUTABLE RETURN hashtext('millrace_region ' || purpose);

-- Past 256 keys a transaction takes one lock for each constraint instead, so that Postgres's lock table holds out.
CREATE OR REPLACE FUNCTION millrace_region.claim(key bigint, bulk_claim int, is_shared boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    held int := coalesce(nullif(current_setting('millrace.claims', true), ''), '0');
    ignored text;
BEGIN
    IF held >= 256 THEN
        ignored := pg_advisory_xact_lock_shared(millrace_region.lock_class('bulk'), bulk_claim);
    ELSE
        ignored := set_config('millrace.claims', (held + 1)::text, true);
        ignored := CASE WHEN is_shared THEN pg_advisory_xact_lock_shared(key) ELSE pg_advisory_xact_lock(key) END;
    END IF;
END $$;

-- Waits until no other transaction has one of these claims, or gives false. It keeps no lock.
CREATE OR REPLACE FUNCTION millrace_region.await_claims(
    keys bigint[], bulk_claim int, against_shared boolean, is_patient boolean) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    bulk int := millrace_region.lock_class('bulk');
    key bigint;
    deadline timestamptz;
BEGIN
    -- Null stands for the bulk claim.
    FOREACH key IN ARRAY keys || NULL::bigint LOOP
        CONTINUE WHEN CASE
            WHEN key IS NULL THEN pg_try_advisory_lock(bulk, bulk_claim) AND pg_advisory_unlock(bulk, bulk_claim)
            WHEN against_shared THEN pg_try_advisory_lock(key) AND pg_advisory_unlock(key)
            ELSE pg_try_advisory_lock_shared(key) AND pg_advisory_unlock_shared(key) END;
        -- The impatient still outwait another probe.
        deadline := coalesce(deadline, clock_timestamp() + interval '1 ms'
            * CASE WHEN is_patient THEN (SELECT timeout_ms FROM millrace_region.node) ELSE 25 END);
        BEGIN
            PERFORM set_config(
                'lock_timeout', greatest(1, 1000 * extract(epoch FROM deadline - clock_timestamp()))::int::text, true);
            PERFORM CASE
                WHEN key IS NULL THEN pg_advisory_xact_lock(bulk, bulk_claim)
                WHEN against_shared THEN pg_advisory_xact_lock(key)
                ELSE pg_advisory_xact_lock_shared(key) END;
            -- Rolling back is the one way to release it that a cancellation cannot skip.
            RAISE SQLSTATE 'MR000';
        EXCEPTION
            WHEN SQLSTATE 'MR000' THEN NULL;
            WHEN lock_not_available OR deadlock_detected THEN RETURN false;
        END;
    END LOOP;
    RETURN true;
END $$;

-- A random key, noted so that the statement need not ask other regions whether they have it.
CREATE OR REPLACE FUNCTION millrace_region.fresh_uuid() RETURNS uuid
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fresh uuid := gen_random_uuid();
BEGIN
    INSERT INTO millrace_region.pending (kind, name, key)
    VALUES ('fresh', extract(epoch FROM statement_timestamp()), ARRAY[fresh::text]);
    RETURN fresh;
END $$;
