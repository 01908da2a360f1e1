-- Which regions hold rows of a table.
--
-- To open, a region raises its epoch, has every region commit "occupied", and only then opens its gate. A transaction
-- that inserts holds the gate's lock and sees it open before it probes or commits. To close, a region takes that lock
-- exclusively, finds no rows, shuts the gate and raises its epoch; the others may hear of it at any later time.

CREATE OR REPLACE FUNCTION millrace_region.homes(wanted int) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE WHEN (SELECT regional FROM millrace_region.tables WHERE id = wanted)
        THEN ARRAY(
            SELECT region FROM millrace_region.markers JOIN millrace_region.members ON name = region
            WHERE table_id = wanted AND occupied)
        ELSE ARRAY[millrace_region.primary_region()] END;
END $$;

CREATE OR REPLACE FUNCTION millrace_region.mark(marked int, of_region text, at_epoch bigint, is_occupied boolean)
RETURNS void LANGUAGE sql AS $$
    INSERT INTO millrace_region.markers AS m VALUES (marked, of_region, at_epoch, is_occupied)
    ON CONFLICT (table_id, region) DO UPDATE SET epoch = excluded.epoch, occupied = excluded.occupied
    WHERE m.epoch < excluded.epoch
$$;

-- Keeps this region from closing until the transaction ends, and says whether it is open.
CREATE OR REPLACE FUNCTION millrace_region.hold_gate(held int) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(millrace_region.lock_class('gate'), held);
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        -- This fails if the gate has changed since the transaction's snapshot.
        PERFORM FROM millrace_region.gates WHERE table_id = held FOR SHARE;
    END IF;
    RETURN EXISTS (SELECT FROM millrace_region.gates WHERE table_id = held AND state = 'open');
END $$;

-- Gives the epoch to announce. Those who open at the same time share it.
CREATE OR REPLACE FUNCTION millrace_region.begin_opening(opened int) RETURNS bigint
LANGUAGE sql AS $$
    INSERT INTO millrace_region.gates AS g VALUES (opened, 2, 'opening')
    ON CONFLICT (table_id) DO UPDATE SET
        epoch = g.epoch + (g.state = 'closed')::int,
        state = CASE g.state WHEN 'closed' THEN 'opening' ELSE g.state END
    RETURNING epoch
$$;

CREATE OR REPLACE FUNCTION millrace_region.finish_opening(opened int, at_epoch bigint) RETURNS boolean
LANGUAGE sql AS $$
    UPDATE millrace_region.gates SET state = 'open' WHERE table_id = opened AND epoch = at_epoch RETURNING true
$$;

-- A ledger row counts, since a search needs to see it.
CREATE OR REPLACE FUNCTION millrace_region.is_empty(examined int) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = '100ms' AS $$
DECLARE
    result boolean;
BEGIN
    EXECUTE (SELECT format('SELECT NOT EXISTS (SELECT FROM %s)', stored) FROM millrace_region.tables WHERE id = examined)
    INTO result;
    RETURN result AND NOT EXISTS (SELECT FROM millrace_region.moves WHERE table_id = examined);
EXCEPTION WHEN lock_not_available OR undefined_table OR invalid_schema_name OR null_value_not_allowed THEN
    RETURN false; -- Its schema is changing.
END $$;

CREATE OR REPLACE FUNCTION millrace_region.close_if_empty(closed int) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT pg_try_advisory_xact_lock(millrace_region.lock_class('gate'), closed) THEN
        RETURN false;
    END IF;
    UPDATE millrace_region.gates SET state = 'closed', epoch = epoch + 1
    WHERE table_id = closed AND state <> 'closed' AND millrace_region.is_empty(closed);
    RETURN FOUND;
END $$;
