"""Reports on simulated drives of 100 km each, with a detection for each metre, and opens the page in Chromium."""

import argparse
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from measure import measure
from playwright.sync_api import sync_playwright

from pavecam.runtime.drive_log import LOG_NAME
from pavecam.simulator.course import Bend
from pavecam.simulator.drive import Drive
from pavecam.simulator.road import paint_road
from pavecam.simulator.scoring import scattered
from pavecam.simulator.true_boxes import Flaws, write_true_boxes

PAVECAM = Path(sys.executable).with_name("pavecam")
DRIVE_M, SPEED_MPS = 100_000, 20
LIMIT_S, LIMIT_MB, PAGE_LIMIT_S = 60, 2000, 3


def make_drives(folder: Path, count: int) -> list[Path]:
    """One drive is simulated. The others are its copies, each a day later and 0.05° farther north."""
    drives = [folder / f"drive-{number}" for number in range(count)]
    if not drives[0].exists():
        bends = tuple(Bend(start_m, 300, (-1) ** (start_m // 1000) * 35) for start_m in range(500, DRIVE_M, 1000))
        damages = scattered(15, DRIVE_M, 0, (1.0, 5.3))
        drive = Drive(
            damages,
            heading_deg=105,
            speed_mps=SPEED_MPS,
            duration_s=DRIVE_M / SPEED_MPS,
            frames_per_s=10,
            bends=bends,
            gps_drift_m=3,
            pitch_wobble_deg=1,
        )
        photo = cv2.imencode(
            ".jpg", paint_road(12, [], np.random.default_rng(0))[:80, 700:830], [cv2.IMWRITE_JPEG_QUALITY, 85]
        )[1]
        write_true_boxes(drive, drives[0], Flaws(false_per_frame=0.02), photo_jpeg=photo.tobytes())
    for number, copy in enumerate(drives):
        if not copy.exists():
            shutil.copytree(drives[0], copy)
            with closing(sqlite3.connect(copy / LOG_NAME)) as log, log:
                later_ns = number * 86_400 * 10**9
                log.execute(
                    "UPDATE fixes SET latitude = latitude + ?, time_utc_ns = time_utc_ns + ?", [number * 0.05, later_ns]
                )
                log.execute("UPDATE frames SET time_ns = time_ns + ?", [later_ns])
    return drives


def page_s(page: Path) -> float:
    """From asking for the file until its script has run and the map has been drawn."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        tab = browser.new_page()
        started_s = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("#provenance dl")
        tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return time.perf_counter() - started_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--work", type=Path, default=Path("build/benchmark/scale"), help="keeps 4 GB of drives, and the reports"
    )
    parser.add_argument("--drives", type=int, nargs="+", default=[2, 5, 10], help="how many, for each row")
    options = parser.parse_args()
    folder = options.work.resolve()
    drives = make_drives(folder, max(options.drives))
    print(
        "| Road, km | Detections | Defects | Report, s | Peak memory, MB | Page, MB | Page opens, s |\n|" + "---|" * 7
    )
    for count in options.drives:
        out = Path(tempfile.mkdtemp(prefix="report-", dir=folder))
        run = measure([PAVECAM, "report", *drives[:count], "--out", out], folder)
        detections, defects = ((out / name).read_bytes().count(b"\n") - 1 for name in ("detections.csv", "defects.csv"))
        page, opened_s = out / "report.html", page_s(out / "report.html")
        print(
            f"| {count * DRIVE_M // 1000:,} | {detections:,} | {defects:,} | {run.seconds:.1f} | {run.peak_mb:.0f} | "
            f"{page.stat().st_size / 1e6:.0f} | {opened_s:.1f} |",
            flush=True,
        )
        if run.seconds > LIMIT_S or run.peak_mb > LIMIT_MB or opened_s > PAGE_LIMIT_S:
            sys.exit(f"That is over {LIMIT_S} s, {LIMIT_MB} MB or {PAGE_LIMIT_S} s for the page.")


if __name__ == "__main__":
    main()
