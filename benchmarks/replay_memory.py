"""Measures the peak memory of `pavecam replay --every-frame` as the video grows longer and larger."""

import argparse
import shutil
import sys
from pathlib import Path

from footage import FRAMES_PER_S, loop, make_footage
from measure import measure

PAVECAM = Path(sys.executable).with_name("pavecam")
LIMIT_MB = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"), help="keeps the videos")
    parser.add_argument("--laps", type=int, default=15, help="how many times longer the long video is")
    options = parser.parse_args()
    print("| Video | Frames | Peak memory, MB |\n|---|---|---|")
    peaks_mb = []
    for name, seconds, size, laps in (
        ("1080p", 20, (1920, 1080), 1),
        ("1080p", 20, (1920, 1080), options.laps),
        ("4K", 4, (3840, 2160), 1),
    ):
        folder = options.work.resolve() / name
        make_footage(folder, seconds, size)
        loop(folder / "dashcam.mp4", laps, folder / "looped.mp4")
        shutil.rmtree(folder / "out", ignore_errors=True)
        timing = ["--gps", "drive.nmea", "--start", "2026-05-04T09:30:00Z"]
        peaks_mb.append(
            measure([PAVECAM, "replay", "looped.mp4", *timing, "--every-frame", "--out", "out"], folder).peak_mb
        )
        print(f"| {size[0]}×{size[1]} | {laps * seconds * FRAMES_PER_S} | {peaks_mb[-1]:.0f} |")
    if max(peaks_mb) >= LIMIT_MB:
        sys.exit(f"Replay passed {LIMIT_MB} MB.")


if __name__ == "__main__":
    main()
