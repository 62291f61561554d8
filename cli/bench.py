import tempfile
from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results
from .options import BackendName, Model, open_detector


def bench(
    video: Annotated[
        Path | None, typer.Argument(help="A video from your camera.", show_default="a simulated 1080p drive")
    ] = None,
    model: Model = None,
    backend: BackendName = "auto",
) -> None:
    """Time each stage, the latency and the frame rate on this device."""
    from ..runtime.bench import PERCENTILES
    from ..runtime.bench import bench as time_runtime
    from ..simulator.camera import Camera
    from ..simulator.drive import VIDEO_NAME, Drive, simulate

    detector = open_detector(model, None, backend)
    with tempfile.TemporaryDirectory() as folder:
        if video is None:
            with progress_bar("Simulating") as progress:
                simulate(Drive(camera=Camera((1920, 1080))), Path(folder), progress)
        with progress_bar("Timing") as progress:
            timings = time_runtime(video or Path(folder) / VIDEO_NAME, detector, progress)
    results.print(f"{timings.size[0]}×{timings.size[1]} frames, one at a time, in milliseconds:")
    results.print(f"{'':40}" + "".join(f"{f'p{percentile}':>8}" for percentile in PERCENTILES))
    for stage, times_ms in timings.stages_ms.items():
        results.print(f"{stage:40}" + "".join(f"{time_ms:8.2f}" for time_ms in times_ms))
    results.print(f"With the stages overlapping: {timings.frames_per_s:.1f} frames a second, decoding included.")
