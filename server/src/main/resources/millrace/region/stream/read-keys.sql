-- All that a mirror holds under some keys. Keys that are equal, though spelt differently, are filed under the first.
WITH given AS (
    SELECT n, {typed_keys} FROM unnest({key_arrays}) WITH ORDINALITY u ({keys}, n)
), asked AS (
    SELECT *, min(n) OVER (PARTITION BY {keys}) AS first FROM given
)
SELECT n, 'ALIAS', first::text, NULL::text[] COLLATE "C" FROM asked WHERE n <> first
UNION ALL
SELECT u.n, 'SHOWN', NULL, {mirror_row} FROM asked u JOIN {rows} m ON {mirror_matches} WHERE u.n = u.first
UNION ALL
SELECT n, CASE WHEN cells IS NULL THEN 'GHOST' ELSE 'HIDDEN' END, region, cells
FROM asked u JOIN {copies} c ON {side_matches} WHERE n = first
UNION ALL
SELECT n, side, source, NULL
FROM asked u JOIN {moves} c ON {side_matches},
    unnest(ARRAY[
        CASE WHEN departed AND streamed THEN 'DEPARTED' WHEN departed THEN 'ONCE_DEPARTED' END,
        CASE WHEN arrived AND streamed THEN 'ARRIVED' WHEN arrived THEN 'ONCE_ARRIVED' END]) side
WHERE n = first AND side IS NOT NULL
