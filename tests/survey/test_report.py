import json
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import SquareFinder, rows
from pavecam.runtime.detector import Detector
from pavecam.runtime.errors import InputError
from pavecam.runtime.replay import replay
from pavecam.survey.report import report
from pavecam.survey.tables import csv_table, write_table
from surveys import drive_over, logged, pothole

STORED = Path(__file__).parent.parent / "stored"
DRIVE = drive_over(pothole(30))


@pytest.fixture
def drive(clip, gps_log, tmp_path):
    def make(name, video=clip, **options):
        replay(video, tmp_path / name, detector=Detector(SquareFinder()), **{"gps": gps_log, **options})
        return tmp_path / name

    return make


def features(out):
    return json.loads((out / "detections.geojson").read_bytes())["features"]


def test_geojson_holds_the_same_as_the_table(drive, tmp_path):
    report([drive("with #?%"), drive("without", gps=None)], tmp_path / "out")
    table = rows(tmp_path / "out" / "detections.csv")
    assert {bool(row["latitude"]) for row in table} == {True, False}
    for row, feature in zip(table, features(tmp_path / "out"), strict=True):
        assert {name: "" if value is None else str(value) for name, value in feature["properties"].items()} == row
        point = row["latitude"] and {"type": "Point", "coordinates": [float(row["longitude"]), float(row["latitude"])]}
        assert feature["geometry"] == (point or None)
    assert sorted(row["photo"] for row in table) == sorted(
        f"crops/{path.name}" for path in (tmp_path / "out" / "crops").iterdir()
    )


def test_a_shorter_report_removes_only_its_own_stale_photos(tmp_path):
    first, out = logged(tmp_path, DRIVE), tmp_path / "out"
    report([first, logged(tmp_path, DRIVE)], out)
    (out / "crops" / "mine.jpg").write_text("kept")
    count = report([first, first / "drive.sqlite"], out).detections.total()
    assert count == len(rows(out / "detections.csv")) == len(list((out / "crops").iterdir())) - 1
    assert (out / "crops" / "mine.jpg").exists()


def test_an_interrupted_report_leaves_the_earlier_one_whole(drive, tmp_path):
    def interrupt(done, total):
        if done == 5:
            raise KeyboardInterrupt

    out = tmp_path / "out"
    report([drive("first")], out)
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    with pytest.raises(KeyboardInterrupt):
        report([drive("second", spacing_m=None)], out, interrupt)
    assert {path: path.read_bytes() for path in before} == before


def test_a_name_like_a_formula_stays_text(drive, clip, tmp_path):
    report([drive("drive", clip.rename(tmp_path / "=1+1.mp4"))], tmp_path / "out")
    assert rows(tmp_path / "out" / "detections.csv")[0]["source"] == "'=1+1.mp4"
    assert features(tmp_path / "out")[0]["properties"]["source"] == "=1+1.mp4"


def test_another_drives_folder_is_not_written_into(tmp_path):
    with pytest.raises(InputError, match="already holds a drive"):
        report([logged(tmp_path, DRIVE)], logged(tmp_path, DRIVE))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 99", "newer pavecam"),
        ("PRAGMA application_id = 0", "not a pavecam drive"),
        ("DROP TABLE frames", "cannot be read"),
        ("UPDATE drive SET facts = '{}'", "cannot be read"),
    ],
)
def test_an_unreadable_drive_is_named(tmp_path, change, cause):
    folder = logged(tmp_path, DRIVE)
    with closing(sqlite3.connect(folder / "drive.sqlite")) as database:
        database.executescript(change)
    with pytest.raises(InputError, match=cause):
        report([folder], tmp_path / "out")


def test_a_format_1_drive_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "drive.sqlite")) as database:
        database.executescript((STORED / "drive-format-1.sql").read_text())
    report([tmp_path], tmp_path)
    (row,) = rows(tmp_path / "detections.csv")
    expected = {
        "source": "clip.mp4",
        "frame": "5",
        "time_utc": "2026-05-04T09:30:00.200Z",
        "class": "pothole",
        "confidence": "0.75",
    }
    expected |= {"x1": "10.0", "y1": "20.0", "x2": "30.5", "y2": "40.0", "latitude": "48.10002", "longitude": "11.4"}
    assert row.items() >= expected.items()
    assert (tmp_path / row["photo"]).read_bytes() == b"\xff\xd8\xff\xd9"
    assert len(rows(tmp_path / "track.csv")) == 2


@given(
    st.lists(
        st.tuples(
            st.none() | st.lists(st.sampled_from([*'=-,"\\\n\t a%ß', "null"]), max_size=3).map("".join),
            st.none() | st.integers(-90, 90),
        ),
        max_size=3,
    )
)
def test_a_table_is_the_same_by_rows_and_by_columns(tmp_path_factory, cells):
    folder, columns = tmp_path_factory.getbasetemp(), ("name", "latitude", "longitude")
    table = [(name, latitude, latitude and latitude / 8) for name, latitude in cells]
    with ExitStack() as files, csv_table(folder / "rows.csv", columns) as add:
        write_table(files, folder / "detections.csv", columns, table)
        for row in table:
            add(row)
    assert (folder / "detections.csv").read_bytes() == (folder / "rows.csv").read_bytes()
    assert [tuple(feature["properties"].values()) for feature in features(folder)] == table
