-- Format 3: sets keep the order that they were given in, and repeat by any cell. No row of spheres or of the log is
-- rewritten, so the migration is quick and needs no room to speak of.

-- 1: the write's new spheres go to the end of the set, in the write's own order. 0: it is of an earlier format, and
-- left the whole set in id order.
ALTER TABLE writes ADD COLUMN appends INTEGER NOT NULL DEFAULT 0;

-- The edges a, b and c by which space repeats. An edge of zeros leaves its direction open.
ALTER TABLE sets RENAME COLUMN period_x TO cell_ax;
ALTER TABLE sets RENAME COLUMN period_y TO cell_by;
ALTER TABLE sets RENAME COLUMN period_z TO cell_cz;
ALTER TABLE sets ADD COLUMN cell_ay REAL NOT NULL DEFAULT 0;
ALTER TABLE sets ADD COLUMN cell_az REAL NOT NULL DEFAULT 0;
ALTER TABLE sets ADD COLUMN cell_bx REAL NOT NULL DEFAULT 0;
ALTER TABLE sets ADD COLUMN cell_bz REAL NOT NULL DEFAULT 0;
ALTER TABLE sets ADD COLUMN cell_cx REAL NOT NULL DEFAULT 0;
ALTER TABLE sets ADD COLUMN cell_cy REAL NOT NULL DEFAULT 0;
