"""The time and memory of each command that has no peer, from start to exit, on a small and a large input."""

import shutil
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from long_log import write_long_log
from measure import measure


def time_commands(pavecam: Path, work: Path, data: Path) -> None:
    video, validation, small = work / "1080p" / "dashcam.mp4", sorted(data.glob("*/val")), data / "Japan" / "val"
    log, drive, model = video.with_name("drive.nmea"), work / "drive", work / "fp32.onnx"
    write_long_log(work / "long.nmea")
    shutil.rmtree(drive, ignore_errors=True)
    measure([pavecam, "replay", video, "--gps", log, "--out", drive], work)
    calibrate, images = ["calibrate", "precision", model, "--out", "out.onnx"], ["--images", data / "India" / "val"]
    print("\n| Command | Input | Seconds | Peak memory, MB |\n|---|---|---|---|")
    for name, size, arguments in (
        ("--help", "", ["--help"]),
        ("detect", "All validation photos", ["detect", *validation, "--out", "out.csv"]),
        ("track", "20 s of NMEA", ["track", log, "--out", "track.csv"]),
        ("track", "10 h at 10 Hz", ["track", "long.nmea", "--out", "track.csv"]),
        ("report", "A drive of 20 s", ["report", drive, "--out", "out"]),
        ("label --method edges", "Japan's validation photos", ["label", small, "--method", "edges", "--out", "out"]),
        ("label --method edges", "All validation photos", ["label", *validation, "--method", "edges", "--out", "out"]),
        ("label --method model", "All validation photos", ["label", *validation, "--out", "out"]),
        ("evaluate", "Japan's validation photos", ["evaluate", small]),
        ("evaluate", "All validation photos", ["evaluate", *validation]),
        ("export", "The shipped checkpoint", ["export", "--out", model]),
        *(
            (
                f"calibrate precision, {precision}",
                "India's validation photos",
                [*calibrate, *images, "--precision", precision],
            )
            for precision in ("fp16", "int8", "int8-cpu")
        ),
        (
            "calibrate camera",
            "20 s of 1080p",
            ["calibrate", "camera", video, "--height", 1.4, "--fov", 70, "--out", "out/camera.toml"],
        ),
    ):
        shutil.rmtree(work / "out", ignore_errors=True)
        run = measure([pavecam, *arguments], work)
        print(f"| `{name}` | {size} | {run.seconds:.1f} | {run.peak_mb:.0f} |", flush=True)
    print(f"| `review`, until its page is served | A drive of 20 s | {review_s(pavecam, drive):.1f} | |")


def review_s(pavecam: Path, drive: Path) -> float:
    started_s, command = time.perf_counter(), [pavecam, "review", drive, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = urlsplit(server.stdout.readline().split()[-1])
            connection = HTTPConnection(url.netloc)
            connection.request("GET", f"{url.path}?{url.query}".rstrip("?"))
            if (status := connection.getresponse().status) != 200:
                raise SystemExit(f"The review's page gave status {status}.")
            return time.perf_counter() - started_s
        finally:
            server.kill()
