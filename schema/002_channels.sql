-- Format 2: columns by name, so that a set can have channels, and who asked what in the log. No row of `chunks` or
-- `queries` is rewritten, so the migration is quick and needs no room to speak of.

-- Rows of one column of a write, as a little-endian array. New writes go here, and those of format 1 stay in `chunks`.
CREATE TABLE pieces (
    version INTEGER NOT NULL,
    name TEXT NOT NULL, -- As a column of `chunks`, or channels.NAME, which is float64.
    first_row INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (version, name, first_row)
);

-- spheres: it writes or deletes spheres. attributes: it changes those of some ids. columns: it has no ids, but values
-- for the rows of the set's oldest write.
ALTER TABLE writes ADD COLUMN kind TEXT NOT NULL DEFAULT 'spheres';
ALTER TABLE writes ADD COLUMN piece_count INTEGER NOT NULL DEFAULT 0;

CREATE VIEW set_pieces (set_name, version, name, first_row, data) AS
    SELECT set_name, version, name, first_row, data FROM writes CROSS JOIN pieces USING (version)
    UNION ALL SELECT set_name, version, 'spheres', first_row, spheres
        FROM writes CROSS JOIN chunks USING (version) WHERE length(spheres)
    UNION ALL SELECT set_name, version, 'ids', first_row, ids
        FROM writes CROSS JOIN chunks USING (version) WHERE length(ids)
    UNION ALL SELECT set_name, version, 'layers', first_row, layers
        FROM writes CROSS JOIN chunks USING (version) WHERE length(layers)
    UNION ALL SELECT set_name, version, 'weights', first_row, weights
        FROM writes CROSS JOIN chunks USING (version) WHERE length(weights)
    UNION ALL SELECT set_name, version, 'deleted', first_row, deleted
        FROM writes CROSS JOIN chunks USING (version) WHERE length(deleted);

-- The columns that each set has now.
CREATE TABLE set_columns (
    set_name TEXT NOT NULL,
    name TEXT NOT NULL,
    since INTEGER NOT NULL, -- What writes before this version hold of the column was dropped or replaced.
    PRIMARY KEY (set_name, name)
) WITHOUT ROWID;

INSERT INTO set_columns SELECT name, 'spheres', 0 FROM sets;
INSERT INTO set_columns
    SELECT DISTINCT set_name, column1, 0
    FROM writes CROSS JOIN chunks USING (version) CROSS JOIN (VALUES ('ids'), ('layers'), ('weights'))
    WHERE set_name IS NOT NULL AND CASE column1
        WHEN 'ids' THEN length(ids) OR length(deleted) WHEN 'layers' THEN length(layers) ELSE length(weights) END;

-- When the set's tree was last built, as a version. NULL: the device had no room for the set at the last start.
ALTER TABLE sets ADD COLUMN built INTEGER;
UPDATE sets SET built = version;

ALTER TABLE queries ADD COLUMN peer TEXT;
ALTER TABLE queries ADD COLUMN client TEXT;
ALTER TABLE queries ADD COLUMN options TEXT; -- A JSON object.
ALTER TABLE queries ADD COLUMN code TEXT;

-- What runs of consecutive query ids hold, so that a search can pass over those that cannot match. Rows outside every
-- span are searched one by one.
CREATE TABLE query_spans (
    first_id INTEGER PRIMARY KEY,
    last_id INTEGER NOT NULL,
    earliest_us INTEGER NOT NULL, -- Since 1970.
    latest_us INTEGER NOT NULL,
    slowest_ms REAL NOT NULL,
    statuses INTEGER NOT NULL, -- Bit (status mod 61) of each.
    clients INTEGER NOT NULL,  -- Bit (32-bit FNV-1a hash mod 61) of each.
    sole_client TEXT           -- If all rows have the same.
);
