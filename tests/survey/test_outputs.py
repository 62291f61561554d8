"""The GIS files in GDAL, and the page in Chromium."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from helpers import rows
from pavecam.runtime.errors import InputError
from pavecam.survey import report as report_module
from pavecam.survey.report import report
from pavecam.survey.road_files import RoadFile
from surveys import crack, defects, drive_over, gdal, logged, pothole, surveyed, write_roads

NAME = '=1+1 </script><img src=x onerror="window.ran=1"> & $data "Größe"'
DRIVE = drive_over(crack(30, 4), pothole(130), pothole(150), metres=200)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    roads = write_roads(folder / "roads.geojson", **{NAME: [(0, 0), (100, 0)], "Mill Lane": [(100, 0), (400, 0)]})
    return surveyed(folder, DRIVE, roads=RoadFile(roads), title=NAME)


def features(path, *layer):
    return json.loads(gdal("ogr2ogr", "-f", "GeoJSON", "/vsistdout/", path, *layer))["features"]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("survey.gpkg", [3, 4, 1]),
        ("survey.kml", [4, 3]),
        ("defects.geojson", [3]),
        ("defects.csv", [3]),
        ("segments.csv", [4]),
    ],
)
def test_ogrinfo_opens_each_file(out, name, counts):
    lines = gdal("ogrinfo", "-ro", "-al", "-so", out / name).splitlines()
    assert sorted(int(line.split()[-1]) for line in lines if line.startswith("Feature Count")) == sorted(counts)


@pytest.mark.parametrize("name", ["survey.gpkg", "survey.kml", "defects.geojson"])
def test_gdal_finds_the_defects_where_they_lie(out, name):
    for feature, damage in zip(features(out / name, "defects"), DRIVE.damages, strict=True):
        longitude, latitude = feature["geometry"]["coordinates"][:2]
        assert (latitude, longitude) == pytest.approx(DRIVE.position(damage.along_m, damage.right_m), abs=4e-6)


def test_names_stay_text_in_the_files(out):
    assert rows(out / "segments.csv")[0]["road"] == defects(out)[0]["road"] == f"'{NAME}"
    assert features(out / "survey.gpkg", "segments")[0]["properties"]["road"] == NAME
    placemark = {key.lower(): value for key, value in features(out / "survey.kml", "segments")[0]["properties"].items()}
    assert placemark["name"].startswith(NAME)
    assert "<img" not in placemark["description"]


def test_a_large_survey_copies_only_each_defects_photo(tmp_path, monkeypatch):
    monkeypatch.setattr(report_module, "ALL_PHOTOS_UP_TO", 5)
    out = surveyed(tmp_path, DRIVE)
    assert {f"crops/{path.name}" for path in (out / "crops").iterdir()} == {row["photo"] for row in defects(out)}
    assert all(row["photo"] for row in rows(surveyed(tmp_path, DRIVE, all_photos=True) / "detections.csv"))


@pytest.mark.parametrize("name", ["segments.csv", "survey.json"])
def test_a_users_own_files_are_not_overwritten(tmp_path, name):
    (tmp_path / "crops").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"already holds {name}"):
        report([logged(tmp_path, DRIVE)], tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_gis_with_the_old_geopackage_open_does_not_spoil_the_new(tmp_path):
    out = surveyed(tmp_path, DRIVE)
    with closing(sqlite3.connect(out / "survey.gpkg")) as gis:
        gis.executescript("PRAGMA journal_mode = WAL; UPDATE defects SET class = 'edited'")
        report([logged(tmp_path, drive_over(pothole(30)))], out)
        assert [each["properties"]["class"] for each in features(out / "survey.gpkg", "defects")] == ["pothole"]


def test_a_class_like_a_formula_stays_text_in_the_header(tmp_path):
    folder = logged(tmp_path, DRIVE)
    with closing(sqlite3.connect(folder / "drive.sqlite")) as log, log:
        log.execute("UPDATE detections SET class = ?", ['=null,\n"%s'])
    report([folder], folder)
    assert "'=null,\n\"%s_count" in rows(folder / "segments.csv")[0]
    assert {row["class"] for row in defects(folder)} == {"'=null,\n\"%s"}
    assert features(folder / "defects.geojson")[0]["properties"]["class"] == '=null,\n"%s'


def test_the_page_alone_shows_everything_and_asks_for_nothing(out, tab, tmp_path):
    tab.goto(shutil.copy(out / "report.html", tmp_path / "sent.html").as_uri())
    assert tab.inner_text("h1") == NAME
    assert tab.evaluate("window.ran") is None
    assert [text.split("\n")[0] for text in tab.locator("#worst td:nth-child(2)").all_inner_texts()] == [
        "Mill Lane",
        NAME,
    ]
    assert tab.locator("#totals strong").all_inner_texts()[1:] == ["3", "1", "0", "0", "2"]
    assert "Unsurveyed" in tab.inner_text("#legend")
    assert tab.evaluate("[...document.querySelectorAll('#gallery img')].map(photo => photo.naturalWidth)") == [64] * 3
    tab.wait_for_function(
        """() => { const canvas = document.querySelector('#map canvas');
        return canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean) }"""
    )
    assert not tab.outside


def test_filters_and_the_list_choose_defects(out, tab):
    tab.goto((out / "report.html").as_uri())
    figures = tab.locator("#gallery figure")
    tab.get_by_label("Pothole").uncheck()
    assert figures.count() == 1
    tab.get_by_label("Pothole").check()
    tab.locator("#worst tr").first.click()
    assert figures.count() == 2
    figures.first.click()
    assert "Mill Lane, 0+030" in tab.locator(".leaflet-popup").text_content()
    tab.click("#stretch")
    tab.fill("#road", "größe")
    assert (figures.count(), tab.locator("#worst tr").count()) == (1, 1)
    tab.locator("#confidence").fill("1")
    assert figures.count() == 0


def test_the_street_map_is_fetched_only_when_chosen(out, tab):
    tab.goto((out / "report.html").as_uri())
    assert not tab.outside
    with tab.expect_request("https://tile.openstreetmap.org/**"):
        tab.check("#show-streets")


def test_the_page_fits_a_phone_and_prints(out, tab):
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.goto((out / "report.html").as_uri())
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert 1 <= tab.pdf(format="A4").count(b"/Type /Page\n") <= 3


@pytest.mark.parametrize("emptied", ["fixes", "detections", "detections; DELETE FROM frames", "fixes WHERE rowid > 1"])
def test_a_drive_with_nothing_to_show_still_gets_its_files(tmp_path, tab, emptied):
    folder = logged(tmp_path, DRIVE)
    with closing(sqlite3.connect(folder / "drive.sqlite")) as log:
        log.executescript(f"DELETE FROM {emptied}")
    assert not report([folder], folder).defects
    tab.goto((folder / "report.html").as_uri())
    assert tab.inner_text("#worst-count") == "No segment has damage to rank."
    assert "Feature Count: 0" in gdal("ogrinfo", "-ro", "-so", folder / "survey.gpkg", "defects")
