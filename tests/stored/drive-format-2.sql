-- A drive as format 2 stores it. Never edit this: every release must open it.
PRAGMA application_id = 1885435493;
PRAGMA user_version = 2;
CREATE TABLE drive (facts TEXT NOT NULL);
CREATE TABLE fixes (
    time_utc_ns INTEGER NOT NULL, latitude REAL NOT NULL, longitude REAL NOT NULL,
    altitude_m REAL, speed_mps REAL, course_deg REAL, hdop REAL, altitude_ellipsoid_m REAL, accuracy_m REAL
);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY, source TEXT NOT NULL, frame INTEGER NOT NULL, time_ns INTEGER NOT NULL,
    width_px INTEGER NOT NULL, height_px INTEGER NOT NULL
);
CREATE TABLE detections (
    id INTEGER PRIMARY KEY, frame_id INTEGER NOT NULL REFERENCES frames,
    class TEXT NOT NULL, confidence REAL NOT NULL,
    x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL, photo_jpeg BLOB NOT NULL
);
CREATE TABLE arrivals (fix_id INTEGER PRIMARY KEY, time_ns INTEGER NOT NULL);
CREATE TABLE gaps (
    kind TEXT NOT NULL, start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, cause TEXT NOT NULL,
    frames INTEGER NOT NULL, PRIMARY KEY (kind, start_ns)
);
CREATE TABLE recorded (
    frame_id INTEGER PRIMARY KEY REFERENCES frames,
    segment INTEGER NOT NULL, start_byte INTEGER NOT NULL, byte_count INTEGER NOT NULL
);
INSERT INTO drive VALUES ('{"pavecam_version":"0.1.0","model":{"format_version":1,"classes":["pothole"],"thresholds":[0.25],"side_px":480,"apage_patch_px":96,"precision":"fp32","provenance":{}},"backend":"ONNX Runtime on the CPU","thresholds":[0.25],"crop":[0.0,0.0,1.0,1.0],"spacing_m":2.0,"start_utc_ns":1777887000000000000,"complete":true,"notes":[]}');
INSERT INTO fixes VALUES (1777887000000000000, 48.1, 11.4, 520.5, 11.1, 0.0, 0.9, 567.5, 3.2), (1777887001000000000, 48.1001, 11.4, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO frames VALUES (1, 'clip.mp4', 0, 0, 1280, 720), (2, 'clip.mp4', 5, 200000000, 1280, 720);
INSERT INTO detections VALUES (1, 2, 'pothole', 0.75, 10.0, 20.0, 30.5, 40.0, X'FFD8FFD9');
