"""Small real files for the tests, and the way to the data that lies beside the checkout."""

import csv
import subprocess
import sys
from fractions import Fraction
from functools import reduce
from operator import xor
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from pavecam.runtime.backend import Backend
from pavecam.runtime.model_info import ModelInfo

ROOT = Path(__file__).resolve().parent.parent
PAVECAM = [sys.executable, "-c", "from pavecam.cli.main import main; main()"]


def shared(path):
    found = ROOT.parent / "shared" / "data" / path
    if not found.exists():
        pytest.skip(f"the real data ../shared/data/{path} is not beside this checkout")
    return found


def pavecam(*arguments, **options):
    return subprocess.run([*PAVECAM, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def nmea(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n".encode()


def rmc(time, date="040526", latitude="4806.0000,N", longitude="01124.0000,E", status="A", mode="A"):
    return nmea(f"GPRMC,{time},{status},{latitude},{longitude},10.0,90.0,{date},,,{mode}")


def gga(time, quality=1):
    return nmea(f"GPGGA,{time},4806.0000,N,01124.0000,E,{quality},08,0.9,520.5,M,47.0,M,,")


def northward_log(path, seconds, metres_per_s=10.0):
    """From 48.1 N, 11.4 E at 09:30:00 on 4 May 2026; a minute of arc is 1853.25 m on the mean sphere."""
    minutes = {second: 6 + second * metres_per_s / 1853.25 for second in seconds}
    path.write_bytes(
        b"".join(rmc(f"0930{second:02}", latitude=f"48{minute:09.6f},N") for second, minute in minutes.items())
    )
    return path


def marked_picture(index=0, size=(320, 192)):
    """Dark noise with a white square whose left side tells the index."""
    bgr = np.random.default_rng(index).integers(40, 60, (size[1], size[0], 1), np.uint8).repeat(3, axis=2)
    bgr[64:96, 32 + 2 * index : 64 + 2 * index] = 255
    return bgr


def write_video(
    path, pictures, times_ms=None, codec="libx264", pixels="yuv420p", options=None, metadata=None, rotation=0, sound_s=0
):
    pictures = list(pictures)
    with av.open(f"file:{path}", "w", container_options=options or {}) as container:
        container.metadata.update(metadata or {})
        quality = {"crf": "12", "g": "10"} if codec.startswith("libx") else {}
        stream = container.add_stream(codec, 25, quality, pix_fmt=pixels, bit_rate=0 if quality else 4_000_000)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        if times_ms:
            stream.codec_context.time_base = stream.time_base = Fraction(1, 1000)
        if rotation:
            if not hasattr(stream, "set_display_rotation"):
                pytest.skip("this PyAV cannot write a rotated video")
            stream.set_display_rotation(rotation)
        sound = container.add_stream("aac", 8000, layout="mono") if sound_s else None
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="bgr24")
            frame.pts, frame.time_base = times_ms[index] if times_ms else 40 * index, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence) + sound.encode())
    return path


class SquareFinder(Backend):
    """A back end whose right answer is known: the box around the bright pixels."""

    device = "a test's own arithmetic"
    info = ModelInfo(classes=("square",), thresholds=(0.5,), side_px=256, apage_patch_px=None)

    def run(self, image):
        x, y, width, height = cv2.boundingRect((image[..., 0] > 150).astype(np.uint8))
        return np.float32([[x, y, x + width, y + height]]), np.float32([[0.9 if width else 0]])


def write_voc(path, size, objects):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    body = "".join(
        f"<object><name>{name}</name><bndbox>{corners.format(*box)}</bndbox></object>" for name, box in objects
    )
    path.write_text(f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{body}</annotation>")


def write_bars(folder, count, seed=0):
    """A data set that a network learns in seconds: dark upright and flat bars on grey."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(seed)
    for index in range(count):
        picture = rng.integers(120, 140, (96, 96, 3), np.uint8)
        name, (width, height) = ("D00", (14, 48)) if index % 2 else ("D10", (48, 14))
        x, y = rng.integers(4, 44, 2)
        picture[y : y + height, x : x + width] = 20
        cv2.imwrite(str(folder / f"{index}.png"), picture)
        write_voc(folder / f"{index}.xml", (96, 96), [(name, (x, y, x + width, y + height))])
    return folder
