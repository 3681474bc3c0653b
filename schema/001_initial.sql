-- Format 1: sets, the query log, and the counters that number them.

-- No number above `reserved` has been handed out.
CREATE TABLE counters (
    name TEXT PRIMARY KEY,
    reserved INTEGER NOT NULL
) WITHOUT ROWID;

INSERT INTO counters VALUES ('version', 0), ('query_id', 0);

CREATE TABLE sets (
    name TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    count INTEGER NOT NULL,
    period_x REAL NOT NULL, -- 0 leaves an axis open.
    period_y REAL NOT NULL,
    period_z REAL NOT NULL,
    patch_load INTEGER NOT NULL -- What its patches weigh, in rows.
) WITHOUT ROWID;

-- A set's oldest write holds all of its spheres in id order, and each later one is a patch.
CREATE TABLE writes (
    version INTEGER PRIMARY KEY,
    set_name TEXT, -- NULL: unfinished, replaced or deleted.
    sphere_count INTEGER NOT NULL,
    deleted_count INTEGER NOT NULL
);

CREATE INDEX writes_by_set ON writes (set_name);

-- The rows of a write, as little-endian arrays. NULL: the write has no such column, or no rows of it are left.
CREATE TABLE chunks (
    version INTEGER NOT NULL,
    first_row INTEGER NOT NULL,
    spheres BLOB, -- float64 x, y, z, radius
    ids BLOB,     -- int64
    layers BLOB,  -- uint32
    weights BLOB, -- float64
    deleted BLOB, -- int64
    PRIMARY KEY (version, first_row)
);

CREATE TABLE queries (
    id INTEGER PRIMARY KEY,
    time TEXT NOT NULL, -- RFC 3339, UTC, to the microsecond.
    set_name TEXT NOT NULL,
    version INTEGER,
    kind TEXT NOT NULL,
    mode TEXT,
    method TEXT,
    query_count INTEGER NOT NULL,
    hit_count INTEGER NOT NULL,
    status INTEGER NOT NULL,
    queue_ms REAL NOT NULL,
    upload_ms REAL NOT NULL,
    compute_ms REAL NOT NULL,
    download_ms REAL NOT NULL,
    total_ms REAL NOT NULL,
    request TEXT,
    serial INTEGER NOT NULL -- Numbers the rows without the gaps that ids have, so that expiry need not count them.
);

-- The sets that occur in each block of 128 query ids. It finds a set's rows nearly as fast as an index on `queries`
-- would, and is far cheaper to keep up.
CREATE TABLE query_blocks (
    set_name TEXT NOT NULL,
    block INTEGER NOT NULL, -- id / 128
    PRIMARY KEY (set_name, block)
) WITHOUT ROWID;

CREATE INDEX query_blocks_by_age ON query_blocks (block);
