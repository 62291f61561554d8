"""Surveys consecutive highway photos whose names end in their chainage, and draws the defects on them to check by eye.

The photos have no GPS, so they are laid on a straight line. The camera's height and field of view are those that make
the lane 3.5 m wide and a step between photos 5 m long.
"""

import argparse
import csv
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from pavecam.calibration.camera import calibrate_camera
from pavecam.runtime.camera_file import CAMERA_NAME
from pavecam.runtime.photos import photos_in, read_photo
from pavecam.runtime.replay import replay
from pavecam.runtime.utc import SECOND_NS
from pavecam.runtime.video_writer import VideoWriter
from pavecam.simulator.drive import GPS_NAME, VIDEO_NAME, Drive, nmea_log
from pavecam.survey.report import report

LENS = {"height_m": 2.26, "horizontal_fov_deg": 44.0}
SPEED_MPS, COLUMNS = 10, 7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--out", type=Path, default=Path("build/benchmark/brazil"), help="a new folder")
    options = parser.parse_args()
    paths, out = photos_in(options.photos), options.out
    chainages_m = np.array([int(path.stem.rpartition("_")[2]) for path in paths])
    times_s, photos = (chainages_m - chainages_m[0]) / SPEED_MPS, list(map(read_photo, paths))
    camera = calibrate_camera(options.photos, out / CAMERA_NAME, known=LENS).camera
    with closing(VideoWriter(out / VIDEO_NAME)) as video:
        for photo, time_s in zip(photos, times_s, strict=True):
            video.add(photo, round(time_s * SECOND_NS))
    drive = Drive((), speed_mps=SPEED_MPS, duration_s=times_s[-1])
    (out / GPS_NAME).write_bytes(nmea_log(drive))
    crop = camera.road_crop(photos[0].shape[1::-1])
    replay(out / VIDEO_NAME, out, gps=out / GPS_NAME, start=drive.start, spacing_m=None, crop=crop)
    report([out], out, segment_m=50)

    with (out / "detections.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            x1, y1, x2, y2 = (round(float(row[name])) for name in ("x1", "y1", "x2", "y2"))
            photo, colour = photos[int(row["frame"])], (0, 255, 255) if row["defect"] else (255, 120, 0)
            cv2.rectangle(photo, (x1, y1), (x2, y2), colour, 3)
            cv2.putText(photo, row["class"][0].upper() + row["defect"], (x1 + 4, y1 + 36), 0, 1.3, colour, 3)
    photos += [np.zeros_like(photos[0])] * (-len(photos) % COLUMNS)
    sheet = np.vstack([np.hstack(photos[start : start + COLUMNS]) for start in range(0, len(photos), COLUMNS)])
    cv2.imwrite(str(out / "sheet.png"), cv2.resize(sheet, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    print(
        (out / "segments.csv").read_text(encoding="utf-8"), f"Compare {out / 'report.html'} with {out / 'sheet.png'}."
    )


if __name__ == "__main__":
    main()
