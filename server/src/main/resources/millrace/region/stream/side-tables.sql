-- Copies that exist but are not shown, with their values, and those that are shown but no longer exist, without.
CREATE TABLE {copies} ({declared_keys}, region text, cells text[] COLLATE "C", PRIMARY KEY ({keys}, region));

-- Moves of which only one half has been seen. One that has both is deleted before its transaction ends.
CREATE TABLE {moves} (
    id uuid PRIMARY KEY,
    serial bigint GENERATED ALWAYS AS IDENTITY,
    source text NOT NULL,
    destination text NOT NULL,
    departed boolean NOT NULL,
    arrived boolean NOT NULL,
    -- False if a snapshot had it, in which case the other half may have been seen and forgotten long ago.
    streamed boolean NOT NULL,
    {declared_keys}
);
CREATE INDEX ON {moves} ({keys});
CREATE INDEX ON {moves} (serial) WHERE departed AND arrived;
