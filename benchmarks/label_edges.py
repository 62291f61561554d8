"""How many crack pixels the `edges` boxes hold, in how much of the picture, and how fast they are made."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from pavecam.runtime.photos import read_photo
from pavecam.training.labelling.label import label_photos

LEAST_HELD, MOST_COVERED = 0.8, 0.35


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds images/, and masks/ with the cracks white, as CFD does")
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as out:
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        photos = label_photos([folder / "images"], Path(out)).proposals.photos
        cpu_s, wall_s = time.process_time() - cpu_s, time.perf_counter() - wall_s
    rows = []
    for photo in photos:
        crack = read_photo(folder / "masks" / f"{photo.source.stem}.png")[..., 0] > 127
        boxed = np.zeros(photo.size[::-1], bool)
        for box in photo.boxes():
            boxed[box.top : box.bottom, box.left : box.right] = True
        rows.append((crack[boxed].sum(), crack.sum(), boxed.mean(), len(photo.found)))
    held, cracks, covered, boxes = np.array(rows).T
    shares = held / np.maximum(cracks, 1)
    print(f"{len(photos)} photos, {boxes.mean():.1f} boxes a photo")
    print(f"Crack pixels in boxes: {held.sum() / cracks.sum():.1%} of all, {shares.mean():.1%} as the photos' mean")
    print(f"Picture in boxes: {covered.mean():.1%} as the photos' mean, {covered.max():.1%} at most")
    both = np.count_nonzero((shares >= LEAST_HELD) & (covered <= MOST_COVERED))
    print(f"Photos with at least {LEAST_HELD:.0%} in at most {MOST_COVERED:.0%}: {both}")
    print(f"Photos a second, all files written: {len(photos) / cpu_s:.1f} of CPU, {len(photos) / wall_s:.1f} of clock")


if __name__ == "__main__":
    main()
