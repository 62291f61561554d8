"""Replay's peak memory on a ten-hour card of one-minute clips, and on 48-megapixel photos."""

import shutil
import sys
import tempfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

import cv2
import numpy as np
import pynmea2
from measure import measure

from pavecam.runtime.video_writer import VideoWriter

START = datetime(2026, 5, 4, 6, tzinfo=timezone.utc)
PAVECAM = [sys.executable, "-c", "from pavecam.cli.main import main; main()"]


def write_clips(folder: Path) -> None:
    """Tiny and slow, so that the run is about the 600 clips and their 360,000 fixes."""
    writer = VideoWriter(folder.with_name("clip.mp4"))
    for second in range(60):
        writer.add(np.full((96, 160, 3), 128, np.uint8), second * 10**9)
    writer.close()
    for minute in range(600):
        start = START + timedelta(minutes=minute)
        shutil.copy(folder.with_name("clip.mp4"), folder / f"{start:%Y%m%d_%H%M%S}_NF.mp4")
        with (folder / f"{start:%Y%m%d_%H%M%S}_N.gps").open("w") as log:
            for tenth in range(600):
                time, north = start + timedelta(seconds=tenth / 10), 4806 + (minute * 600 + tenth) * 1e-6
                fields = f"{time:%H%M%S.%f},A,{north:.6f},N,01124.0,E,0,0,{time:%d%m%y},,".split(",")
                log.write(f"[{time.timestamp() * 1000:.0f}]{pynmea2.RMC('GP', 'RMC', fields)}\n")


def write_photos(folder: Path) -> None:
    cv2.imwrite(str(folder / "0.jpg"), np.full((6000, 8000, 3), 128, np.uint8))
    for number in range(1, 12):
        shutil.copy(folder / "0.jpg", folder / f"{number}.jpg")


for write in (write_clips, write_photos):
    with tempfile.TemporaryDirectory() as scratch:
        (card := Path(scratch, "card")).mkdir()
        write(card)
        run = measure([*PAVECAM, "replay", card, "--spacing", 10, "--out", "out"], Path(scratch))
        print(f"{write.__name__.removeprefix('write_')}: {run.peak_mb:.0f} MB at most")
