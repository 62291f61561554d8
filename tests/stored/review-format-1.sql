-- Review decisions as format 1 stores them, for drive-format-1.sql. Never edit this: every release must open it.
PRAGMA application_id = 1885435506;
PRAGMA user_version = 1;
CREATE TABLE decisions (
    detection_id INTEGER NOT NULL, x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL,
    class TEXT, decided_utc_ns INTEGER NOT NULL, PRIMARY KEY (detection_id, x1, y1, x2, y2)
);
INSERT INTO decisions VALUES (1, 10.0, 20.0, 30.5, 40.0, 'alligator_crack', 1777890000000000000);
INSERT INTO decisions VALUES (2, 50.0, 20.0, 70.0, 40.0, NULL, 1777890001000000000);
