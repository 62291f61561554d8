import json
import shutil
import sqlite3
from contextlib import closing

import pyproj
import pytest
import shapefile

from helpers import rows, shared
from pavecam.runtime.errors import InputError
from pavecam.simulator.damage import Damage
from pavecam.survey.report import report
from pavecam.survey.road_files import RoadFile
from surveys import ROUGH, crack, defects, drive_over, gdal, later, logged, numbers, pothole, surveyed, write_roads

DRIVE = drive_over(pothole(30), crack(100, 20), Damage("alligator_crack", 150, 0, 3, 1.5), pothole(160), metres=240)


def segments(out):
    return rows(out / "segments.csv")


@pytest.fixture
def roads(tmp_path):
    lines = {"Hauptstraße": [(0, -1.7), (430, -1.7)], "Cross": [(160, -60), (160, 70)], "Beside": [(0, 40), (90, 40)]}
    return write_roads(tmp_path / "roads.geojson", **lines)


def test_the_driven_track_is_cut_counted_and_ranked(tmp_path):
    table = segments(surveyed(tmp_path, DRIVE))
    assert numbers(table, "start_m") == [0, 100, 200]
    assert numbers(table, "pothole_count") == [1, 1, 0]
    assert numbers(table, "longitudinal_crack_m") == pytest.approx([10, 10, 0], abs=0.5)
    assert sum(numbers(table, "longitudinal_crack_count")) == 1
    for row in table[:2]:
        points = 15 + float(row["longitudinal_crack_m"]) + 2 * float(row["alligator_crack_m2"])
        assert float(row["damage_index"]) == pytest.approx(points / float(row["surveyed_share"]), abs=0.15)
    assert [(row["rank"], row["condition"]) for row in table] == [
        ("2", "moderate"),
        ("1", "moderate"),
        ("", "none found"),
    ]


def test_a_road_driven_both_ways_is_one_road(tmp_path):
    there = later(DRIVE, **ROUGH)
    table = segments(surveyed(tmp_path, there, later(there, facing=-1, start_m=240, right_m=-3.4), segment_m=50))
    assert {row["road"] for row in table} == {"Track 1"}
    assert sum(numbers(table, "pothole_count")) == 2


def test_centrelines_give_names_chainage_and_unsurveyed_road(tmp_path, roads):
    out = surveyed(tmp_path, DRIVE, roads=RoadFile(roads))
    table = segments(out)
    assert [(row["road"], row["end_m"], row["condition"]) for row in table[2:]] == [
        ("Hauptstraße", "300.0", "partly surveyed"),
        ("Hauptstraße", "400.0", "unsurveyed"),
        ("Hauptstraße", "430.0", "unsurveyed"),
        ("Cross", "100.0", "unsurveyed"),
        ("Cross", "130.0", "unsurveyed"),
        ("Beside", "90.0", "unsurveyed"),
    ]
    assert numbers(table, "surveyed_share") == pytest.approx([0.98, 1, 0.49, 0, 0, 0, 0, 0], abs=0.02)
    assert {row[name] for row in table[3:] for name in ("damage_index", "defects", "pothole_count")} == {""}
    assert numbers(defects(out), "chainage_m") == pytest.approx([30, 100, 150, 160], abs=0.5)
    assert {row["road"] for row in defects(out)} == {"Hauptstraße"}


@pytest.mark.parametrize(
    "loss", ["frames WHERE time_ns", "fixes WHERE time_utc_ns - (SELECT min(time_utc_ns) FROM fixes) - 1e9"]
)
def test_road_passed_without_camera_or_gps_is_unsurveyed(tmp_path, roads, loss):
    folder = logged(tmp_path, drive_over(metres=300))
    with closing(sqlite3.connect(folder / "drive.sqlite")) as log, log:
        log.execute(f"DELETE FROM {loss} BETWEEN 8.5e9 AND 20.5e9")
    report([folder], folder, roads=RoadFile(roads))
    assert [row["condition"] for row in segments(folder)[:3]] == ["none found", "unsurveyed", "none found"]


def test_frames_too_far_apart_survey_only_what_they_show(tmp_path):
    assert numbers(segments(surveyed(tmp_path, DRIVE, spacing_m=25)), "surveyed_share")[1] == pytest.approx(
        0.35, abs=0.05
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("utm.gpkg", "-t_srs EPSG:25832 -nlt MULTILINESTRING -dim XYZM"),
        ("northing-first.gpkg", "-t_srs EPSG:31468"),
        ("latin.shp", "-t_srs EPSG:3857"),
        ("unicode.shp", "-t_srs EPSG:25832 -lco ENCODING=UTF-8 -dim XYZ"),
        ("old-style.geojson", "-t_srs EPSG:25832"),
    ],
)
def test_any_format_and_crs_gives_the_same_segments(tmp_path, roads, name, options):
    renamed = "SELECT STREET_NAME AS name FROM roads"
    gdal("ogr2ogr", *options.split(), "-sql", renamed, tmp_path / name, roads)
    expected, found = (segments(surveyed(tmp_path, DRIVE, roads=RoadFile(path))) for path in (roads, tmp_path / name))
    assert [(row["road"], row["defects"]) for row in found[:5]] == [
        (row["road"], row["defects"]) for row in expected[:5]
    ]
    assert sum(numbers(found, "length_m")) == pytest.approx(650, abs=0.3)


def test_real_streets_in_state_plane_feet(tmp_path):
    path = shared("gps/roads/streets.shp")
    with shapefile.Reader(str(path)) as streets:
        count, ends = len(streets), streets.shape(1).points
    to_degrees = pyproj.Transformer.from_crs(path.with_suffix(".prj").read_text(), "EPSG:4326")
    start, end = to_degrees.transform(*ends[0]), to_degrees.transform(*ends[1])
    heading_deg = pyproj.Geod(ellps="WGS84").inv(*start[::-1], *end[::-1])[0]
    drive = drive_over(pothole(15), metres=20, origin=start, heading_deg=heading_deg)
    out = surveyed(tmp_path, drive, roads=RoadFile(path))
    assert len({row["road"] for row in segments(out)}) == count == 293
    assert [(row["road"], round(float(row["chainage_m"]))) for row in defects(out)] == [("2", 15)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "cannot be read"),
        ("[]", "cannot be read"),
        ('{"type": "Point", "coordinates": [11, 48]}', "holds no lines"),
        ('{"type": "LineString", "coordinates": [[678000, 5330000], [679000, 5330000]]}', "outside the Earth"),
        ('{"type": "LineString", "coordinates": [[48.1, 11.4], [48.2, 11.5]]}', "No road in .* runs within"),
        ('{"type": "FeatureCollection", "features": [], "crs": {"properties": {"name": "x"}}}', "unknown coordinate"),
    ],
)
def test_bad_roads_are_named_and_nothing_is_written(tmp_path, text, cause):
    (tmp_path / "bad.geojson").write_text(text)
    with pytest.raises(InputError, match=cause):
        report([logged(tmp_path, DRIVE)], tmp_path / "out", roads=RoadFile(tmp_path / "bad.geojson"))
    assert not (tmp_path / "out").exists()


def test_an_ambiguous_file_asks_for_what_it_lacks(tmp_path, roads):
    folder = logged(tmp_path, DRIVE)
    gdal("ogr2ogr", "-select", "code", tmp_path / "a.shp", roads)
    (tmp_path / "a.prj").unlink()
    report([folder], folder, roads=RoadFile(roads, "code"))
    assert segments(folder)[0]["road"] == "7"
    two_layers = shutil.copy(folder / "survey.gpkg", tmp_path / "two.gpkg")
    for file, cause in (
        (RoadFile(tmp_path / "a.shp"), "its .prj"),
        (RoadFile(roads, "nom"), "one of: STREET_NAME, code"),
        (RoadFile(two_layers), "segments, coverage. Give --road-layer"),
        (RoadFile(folder / "survey.gpkg", layer="segments"), "would be overwritten"),
    ):
        with pytest.raises(InputError, match=cause):
            report([folder], folder, roads=file)
    report([folder], folder, roads=RoadFile(two_layers, layer="segments"))
    assert len(segments(folder)) == 8


@pytest.mark.parametrize(
    ("parts_m", "chainages_m"), [([(240, 150), (100, 0)], [160, 80]), ([(0, 100), (150, 240)], [30, 110])]
)
def test_chainage_follows_the_parts_in_their_order(tmp_path, parts_m, chainages_m):
    lines = [[DRIVE.position(along_m)[::-1] for along_m in part] for part in parts_m]
    (tmp_path / "road.json").write_text(json.dumps({"type": "MultiLineString", "coordinates": lines}))
    out = surveyed(tmp_path, drive_over(pothole(30), pothole(160), metres=240), roads=RoadFile(tmp_path / "road.json"))
    assert numbers(defects(out), "chainage_m") == pytest.approx(chainages_m, abs=0.5)


def test_a_deleted_record_of_a_shapefile_shifts_no_names(tmp_path):
    roads = write_roads(tmp_path / "roads.json", Gone=[(0, 90), (50, 90)], Driven=[(0, 0), (90, 0)])
    gdal("ogr2ogr", "-sql", "SELECT STREET_NAME AS name FROM roads", tmp_path / "roads.shp", roads)
    table = tmp_path / "roads.dbf"
    table.write_bytes(table.read_bytes().replace(b" Gone", b"*Gone"))
    out = surveyed(tmp_path, DRIVE, roads=RoadFile(tmp_path / "roads.shp"))
    assert [(row["road"], row["length_m"]) for row in segments(out)] == [("Driven", "90.0")]


def test_a_geopackages_names_have_no_case(tmp_path, roads):
    gdal("ogr2ogr", tmp_path / "roads.gpkg", roads)
    with closing(sqlite3.connect(tmp_path / "roads.gpkg")) as package, package:
        package.execute("UPDATE gpkg_geometry_columns SET column_name = upper(column_name)")
    assert segments(surveyed(tmp_path, DRIVE, roads=RoadFile(tmp_path / "roads.gpkg")))[0]["road"] == "Hauptstraße"
