"""Simulated surveys for the tests, and the programs that open their files."""

import itertools
import json
import shutil
import subprocess
from dataclasses import replace
from datetime import timedelta

import pytest

from helpers import rows
from pavecam.simulator.damage import Damage
from pavecam.simulator.drive import Drive
from pavecam.simulator.true_boxes import Flaws, write_true_boxes
from pavecam.survey.report import report

SURE = Flaws(missed_share=0)
ROUGH = {"gps_drift_m": 3.0, "pitch_wobble_deg": 1.0}
_numbers = itertools.count(1)


def pothole(along_m, right_m=0.3, size_m=0.6):
    return Damage("pothole", along_m, right_m, size_m, size_m)


def crack(along_m, length_m, right_m=-0.6):
    return Damage("longitudinal_crack", along_m, right_m, length_m, 0.1)


def drive_over(*damages, metres=60, **options):
    return Drive(damages, **{"speed_mps": 10, "duration_s": metres / 10, **options})


def later(drive, days=1, **changes):
    return replace(drive, start=drive.start + timedelta(days=days), **changes)


def logged(tmp_path, drive, flaws=SURE, spacing_m=2.0):
    folder = tmp_path / f"drive-{next(_numbers)}"
    write_true_boxes(drive, folder, flaws, spacing_m)
    return folder


def surveyed(tmp_path, *drives, flaws=SURE, spacing_m=2.0, **options):
    """The folder of a report on the drives."""
    out = tmp_path / f"report-{next(_numbers)}"
    report([logged(tmp_path, drive, flaws, spacing_m) for drive in drives], out, **options)
    return out


def defects(out):
    return rows(out / "defects.csv")


def numbers(table, column):
    return [float(row[column]) for row in table]


def write_roads(path, **lines):
    """Each line is given in metres along the simulated road and to its right."""
    features = [
        {
            "type": "Feature",
            "properties": {"STREET_NAME": name, "code": number},
            "geometry": {"type": "LineString", "coordinates": [Drive().position(*point)[::-1] for point in points]},
        }
        for number, (name, points) in enumerate(lines.items(), 7)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), encoding="utf-8")
    return path


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def gdal(name, *arguments):
    result = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True, check=True)
    assert not result.stderr
    return result.stdout
