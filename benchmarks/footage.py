"""Simulated dash-camera footage for the benchmarks."""

from fractions import Fraction
from pathlib import Path

import av

from pavecam.simulator.camera import Camera
from pavecam.simulator.damage import Damage
from pavecam.simulator.drive import VIDEO_NAME, Drive, simulate

SPEED_MPS = 50 / 3.6
BIT_RATES = {720: 6_000_000, 1080: 12_000_000, 2160: 40_000_000}
FRAMES_PER_S = 30
_DAMAGE_PERIOD_M = 60


def make_footage(folder: Path, seconds: int, size: tuple[int, int] = (1920, 1080)) -> Drive:
    """Write dashcam.mp4, in High-profile H.264 with B-frames, beside the simulator's GPS log."""
    damages = tuple(
        Damage(each.class_name, each.along_m + start_m, each.right_m, each.length_m, each.width_m)
        for start_m in range(0, round(seconds * SPEED_MPS), _DAMAGE_PERIOD_M)
        for each in Drive.damages
    )
    drive = Drive(damages, Camera(size), speed_mps=SPEED_MPS, duration_s=seconds, frames_per_s=FRAMES_PER_S, seed=2)
    if not (folder / "dashcam.mp4").exists():
        simulate(drive, folder)
        with av.open(folder / VIDEO_NAME) as source, av.open(folder / "dashcam.mp4", "w") as target:
            bit_rate = BIT_RATES[size[1]]
            options = {"preset": "veryfast", "maxrate": str(bit_rate), "bufsize": str(bit_rate)}
            stream = target.add_stream(
                "libx264", FRAMES_PER_S, options, width=size[0], height=size[1], bit_rate=bit_rate
            )
            target.metadata["creation_time"] = drive.start.isoformat()
            for index, frame in enumerate(source.decode(video=0)):
                frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, FRAMES_PER_S), 0
                target.mux(stream.encode(frame))
            target.mux(stream.encode())
    return drive


def make_photos(video: Path, folder: Path) -> None:
    """Write each frame as a camera's JPEG."""
    if not folder.exists():
        folder.mkdir()
        with av.open(video) as source:
            for index, frame in enumerate(source.decode(video=0)):
                frame.to_image().save(folder / f"{index:04}.jpg", quality=92)


def loop(video: Path, times: int, out: Path) -> None:
    """Write `video` over and over, without encoding it again."""
    with av.open(video) as source, av.open(out, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for lap in range(times):
            source.seek(0)
            shift = lap * source.streams.video[0].duration
            for packet in source.demux(video=0):
                if packet.size:
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    target.mux(packet)
