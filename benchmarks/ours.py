"""pavecam's side of speed.py, and decoding alone. Each job prints its frames and seconds, as the peer's do."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pavecam.runtime.pipeline import usable_cores

WARM_UP_STEPS, TIMED_STEPS = 3, 12


def replay(source: str, *options: str) -> tuple[int, float]:
    """With loading the model, the drive log and the whole report."""
    from pavecam.runtime.replay import replay
    from pavecam.survey.report import report

    gps = {"gps": Path(source).with_name("drive.nmea")} if Path(source).is_file() else {}
    started_s = time.perf_counter()
    replay(Path(source), Path("out"), **gps, **({"spacing_m": None} if "every-frame" in options else {}))
    return report([Path("out")], Path("out")).frames, time.perf_counter() - started_s


def decode(source: str) -> tuple[int, float]:
    """On every core."""
    import av
    import cv2

    started_s = time.perf_counter()
    if Path(source).is_dir():
        with ThreadPoolExecutor(usable_cores()) as pool:
            frames = sum(pool.map(lambda path: cv2.imread(str(path)) is not None, Path(source).iterdir()))
    else:
        with av.open(source) as video:
            video.streams.video[0].codec_context.thread_type = "AUTO"
            frames = sum(1 for _ in video.decode(video=0))
    return frames, time.perf_counter() - started_s


def train(data: str, side_px: str) -> tuple[int, float]:
    """The default recipe, with every picture a mosaic as in the peer's."""
    from pavecam.training.trainer import train

    steps, ends_s = WARM_UP_STEPS + TIMED_STEPS, []
    phase = f"[[phase]]\nsteps = {steps + 1}\nside_px = {side_px}\nmosaic_share = 1.0"
    Path("recipe.toml").write_text(f"source = [{{ path = {json.dumps(data)} }}]\n{phase}")
    train(Path("recipe.toml"), Path("out"), progress=lambda step, total: ends_s.append(time.perf_counter()))
    return 16 * TIMED_STEPS, ends_s[steps - 1] - ends_s[WARM_UP_STEPS - 1]


if __name__ == "__main__":
    frames, seconds = {"replay": replay, "decode": decode, "train": train}[sys.argv[1]](*sys.argv[2:])
    print(json.dumps({"frames": frames, "seconds": seconds}))
