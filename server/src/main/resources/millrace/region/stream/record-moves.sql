-- Files ledger rows of one region, each under its move.
INSERT INTO {moves} AS known (id, source, destination, departed, arrived, streamed, {keys})
SELECT id::uuid,
    CASE side WHEN 'out' THEN region ELSE other END, CASE side WHEN 'out' THEN other ELSE region END,
    side = 'out', side = 'in', streamed, {ledger_keys}
FROM (VALUES (?::text, ?::boolean)) given (region, streamed), {ledger} ledger (id, side, other, row_key)
-- A row that was written under an earlier primary key is of a move that ended long ago.
WHERE row_key::jsonb ??& {key_names}
ON CONFLICT (id) DO UPDATE SET departed = known.departed OR excluded.departed, arrived = known.arrived OR excluded.arrived
