"""How well defects are placed and merged, through rendering, the real model and the report.

These are figures of geometry. Simulated pictures say nothing about how much real damage the model finds.
"""

import argparse
import csv
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
from defusedxml import ElementTree

from pavecam.runtime.backend_choice import open_backend
from pavecam.runtime.camera_file import CAMERA_NAME, read_camera
from pavecam.runtime.detector import Detector
from pavecam.runtime.photos import read_photo
from pavecam.runtime.replay import replay
from pavecam.simulator.camera import Camera
from pavecam.simulator.damage import Damage
from pavecam.simulator.drive import GPS_NAME, VIDEO_NAME, Drive, simulate
from pavecam.simulator.road import Photo
from pavecam.simulator.scoring import Score, scattered
from pavecam.simulator.true_boxes import CLASSES
from pavecam.survey.report import report

ROAD_M, PHOTO_M, PHOTO_EVERY_M = 150, 3.0, 7
CODES = dict(zip(("D00", "D10", "D20", "D40"), CLASSES, strict=True))
DOWNWARD = Camera((960, 960), height_m=2.5, pitch_deg=90, horizontal_fov_deg=75)
BASE = Drive((), duration_s=ROAD_M / 12, frames_per_s=6)  # a frame each 2 m, as replay samples by default


def drawn(seed: int) -> tuple[Drive, tuple[Damage, ...]]:
    damages = scattered(14, ROAD_M - 2, seed, (2.0, 8.0))
    return replace(BASE, damages=damages, seed=seed), damages


def photographed(folder: Path, seed: int, camera: Camera) -> tuple[Drive, tuple[Damage, ...]]:
    """The photos in the order of their names, with their labelled boxes as the truth."""
    photos, truth, places_m = [], [], range(14, ROAD_M - 2, PHOTO_EVERY_M)
    labels = sorted((folder / "annotations").glob("*.xml"))[seed * len(places_m) :]
    for along_m, path in zip(places_m, labels, strict=False):
        bgr = read_photo(next((folder / "images").glob(f"{path.stem}.*")))
        photos.append(Photo(bgr, along_m, 0, PHOTO_M))
        for each in ElementTree.parse(path).findall("object"):
            box = np.array([float(each.findtext(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")])
            left, top, right, bottom = (box / len(bgr) - 0.5) * PHOTO_M
            if name := CODES.get(each.findtext("name")):
                truth.append(Damage(name, along_m - (top + bottom) / 2, (left + right) / 2, bottom - top, right - left))
    return replace(BASE, camera=camera, photos=tuple(photos), seed=seed), tuple(truth)


def surveyed(drive: Drive, folder: Path, detector: Detector) -> Path:
    if not folder.exists():
        simulate(drive, folder)
        crop = read_camera(folder / CAMERA_NAME).road_crop(drive.camera.size)
        video, gps = folder / VIDEO_NAME, folder / GPS_NAME
        replay(video, folder, gps=gps, start=drive.start, detector=detector, spacing_m=None, crop=crop)
    return folder


def scores(
    roads: list[tuple[Drive, tuple[Damage, ...]]], work: Path, detector: Detector
) -> Iterator[tuple[str, Score]]:
    rough = {"gps_drift_m": 3.0, "pitch_wobble_deg": 1.0}
    for name, errors, days in (
        ("exact", {}, [0]),
        ("drift and wobble", rough, [1]),
        ("the same, two passes", rough, [1, 2]),
    ):
        # Photos are crowded, and hold damage that has no label, so there a defect must lie on one of its class.
        score = Score(near_m=0.5, any_class=False) if roads[0][0].photos else Score()
        for road, truth in roads:
            drives = [replace(road, start=road.start + timedelta(days=day), **errors) for day in days]
            folders = [surveyed(each, work / f"{road.seed}-{each.start.day}", detector) for each in drives]
            report(folders, work / "report")
            with (work / "report" / "defects.csv").open(encoding="utf-8") as file:
                score.add(road, truth, list(csv.DictReader(file)), drives)
        yield name, score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="top-down photos with VOC labels, such as rdd/China_Drone/val")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--roads", type=int, default=5, help=f"how many of {ROAD_M} m for each row")
    parser.add_argument("--work", type=Path, help="keeps the drives, and so their boxes, for the next run")
    options = parser.parse_args()
    detector, seeds = Detector(open_backend(options.model, "cpu")), range(options.roads)
    scenes = {"Drawn, forward camera": [drawn(seed) for seed in seeds]}
    if options.photos:
        for name, camera in (("Photos, downward camera", DOWNWARD), ("Photos, forward camera", Camera())):
            scenes[name] = [photographed(options.photos, seed, camera) for seed in seeds]
    print(
        "| Damage | GPS | Found | Within 0.5 m | Within the stated error | Counted twice | False |" + "\n|" + "---|" * 7
    )
    with tempfile.TemporaryDirectory() as scratch:
        for number, (scene, roads) in enumerate(scenes.items()):
            for name, score in scores(roads, (options.work or Path(scratch)) / str(number), detector):
                print(
                    f"| {scene} | {name} | {score.found} of {score.true} | {score.share_within(0.5):.1%} | "
                    f"{score.share_covered:.1%} | {score.share_twice:.1%} | {score.false} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
