"""The tables of the survey database, and the migration of older formats."""

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"WiVi", "big")

_MAPS = """maps (
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE, floor TEXT NOT NULL,
    width INTEGER, resolution_m REAL, x REAL, y REAL, yaw REAL, cells BLOB,
    PRIMARY KEY (visit, floor))"""

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE visits (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, date_s REAL NOT NULL,
    identity TEXT NOT NULL DEFAULT '');
CREATE TABLE {_MAPS};
CREATE TABLE samples (
    id INTEGER PRIMARY KEY AUTOINCREMENT, visit INTEGER NOT NULL REFERENCES visits,
    state TEXT NOT NULL, digest BLOB, stamp_s REAL NOT NULL, date_s REAL NOT NULL,
    x REAL NOT NULL, y REAL NOT NULL, yaw REAL, z REAL NOT NULL, odometry TEXT NOT NULL,
    floor TEXT NOT NULL DEFAULT '', trajectory BLOB, checksum INTEGER,
    reason TEXT NOT NULL DEFAULT '');
CREATE INDEX samples_by_visit ON samples (visit);
CREATE TABLE signals (
    sample INTEGER NOT NULL REFERENCES samples ON DELETE CASCADE, kind TEXT NOT NULL,
    source TEXT NOT NULL, checksum INTEGER NOT NULL, fields TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX signals_by_sample ON signals (sample);
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)
"""

LABEL_COLUMNS = "stamp_s, x, y, yaw, z, floor, odometry, trajectory"
"""What a sample's checksum covers. `checksum` and `identity` are functions of the connection."""

# Format 1 had one floor, called its maps "floors", and included the label in a sample's digest.
FROM_FORMAT_1 = f"""
CREATE TABLE {{schema}}.{_MAPS};
INSERT INTO maps SELECT visit, '', width, resolution_m, x, y, yaw, cells FROM floors;
DROP TABLE floors;
ALTER TABLE visits ADD identity TEXT NOT NULL DEFAULT '';
UPDATE visits SET identity = identity(id, name, date_s, (
    SELECT checksum(digest, stamp_s, x, y, yaw) FROM samples WHERE visit = visits.id
    ORDER BY id LIMIT 1));
ALTER TABLE samples ADD floor TEXT NOT NULL DEFAULT '';
ALTER TABLE samples ADD trajectory BLOB;
ALTER TABLE samples ADD checksum INTEGER;
ALTER TABLE samples ADD reason TEXT NOT NULL DEFAULT '';
DROP INDEX samples_by_digest;
UPDATE samples SET digest = NULL, checksum = checksum({LABEL_COLUMNS});
PRAGMA {{schema}}.user_version = {FORMAT_VERSION}
"""

# A temporary table hides the file's table of that name, so the migration then changes only copies.
COPY_FORMAT_1 = """
PRAGMA foreign_keys = OFF;
PRAGMA temp_store = MEMORY;
CREATE TEMP TABLE visits AS SELECT * FROM main.visits;
CREATE TEMP TABLE floors AS SELECT * FROM main.floors;
CREATE TEMP TABLE samples AS SELECT * FROM main.samples;
CREATE INDEX temp.samples_by_id ON samples (id);
CREATE INDEX temp.samples_by_visit ON samples (visit, id);
CREATE INDEX temp.samples_by_digest ON samples (digest)
"""
