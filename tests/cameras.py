"""Files laid out as cameras write them. Each shows one drive: north at 10 m/s from 48.1 N, 11.4 E at 09:30:00 UTC."""

import shutil
import sqlite3
import struct
from contextlib import closing
from datetime import datetime, timedelta, timezone

import av
import pytest
from PIL import ExifTags, Image

from helpers import ROOT, SquareFinder, marked_picture, rmc, rows
from pavecam.runtime.detector import Detector
from pavecam.runtime.replay import replay
from pavecam.survey.report import report

START = datetime(2026, 5, 4, 9, 30, tzinfo=timezone.utc)
METRES_PER_DEGREE = 111_195
FRAMES_PER_S = 5
needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not installed")


def at(second):
    return START + timedelta(seconds=second)


def latitude_at(second):
    return 48.1 + 10 * second / METRES_PER_DEGREE


def sentence_at(second, status="A"):
    degrees, minutes = divmod(latitude_at(second) * 60, 60)
    return rmc(f"{at(second):%H%M%S}", f"{at(second):%d%m%y}", f"{degrees:02.0f}{minutes:09.6f},N", status=status)


def write_log(path, seconds):
    path.write_bytes(b"".join(map(sentence_at, seconds)))
    return path


def write_clip(path, seconds, created=None, metadata=None, **options):
    """Five small frames a second. `created` is in seconds since the drive's start."""
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = (metadata or {}) | ({} if created is None else {"creation_time": f"{at(created):%Y-%m-%dT%H:%M:%SZ}"})
    count = round(seconds * FRAMES_PER_S)
    picture = marked_picture(len(path.name) + sum(path.name.encode()) % 16, (160, 96))
    with av.open(f"file:{path}", "w", container_options=options) as container:
        container.metadata.update(metadata)
        stream = container.add_stream("mpeg4", FRAMES_PER_S, width=160, height=96)
        for _ in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        container.mux(stream.encode())
    return path


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


def blackvue_lines(seconds, ahead_s):
    """`ahead_s` is how far the camera's clock is ahead of UTC."""
    return b"".join(b"[%d]%b\n" % (at(second + ahead_s).timestamp() * 1000, sentence_at(second)) for second in seconds)


def embed_blackvue(video, first_s, seconds, ahead_s):
    start = box(b"sttm", struct.pack(">Q", int(at(first_s + ahead_s).timestamp() * 1000)))
    inside = box(b"cprt", b"Pittasoft Co., Ltd.\0") + start + box(b"gps ", blackvue_lines(seconds, ahead_s))
    video.write_bytes(video.read_bytes() + box(b"free", inside))
    return video


def novatek_record(second, status=b"A"):
    time, (degrees, minutes) = at(second), divmod(latitude_at(second) * 60, 60)
    clock = time.hour, time.minute, time.second, time.year - 2000, time.month, time.day
    return struct.pack("<6I3sx4f", *clock, status + b"NE", 100 * degrees + minutes, 1124, 19.44, 0)


def embed_novatek(video, records):
    """A block for each second, and their index in the movie's header, which lies at the file's end."""
    content = video.read_bytes()
    movie_at = content.rindex(b"moov") - 4
    blocks = [box(b"free", (b"GPS L" + bytes(35) + record).ljust(248, b"\0")) for record in records]
    index = b"".join(struct.pack(">II", movie_at + 256 * place, 256) for place in range(len(blocks)))
    tracks = content[movie_at + 8 : content.rindex(b"udta") - 4]
    movie = box(b"moov", tracks + box(b"gps ", struct.pack(">II", 0x101, len(blocks)) + index))
    video.write_bytes(content[:movie_at] + b"".join(blocks) + movie)
    return video


def embed_novatek_packets(video, records):
    """In TS, each record is a private packet of its own stream."""
    packets = (
        b"G\x43\x00" + bytes([0x10 + place % 16]) + (b"\0\0\1\xbf\0\xb2" + record).ljust(184, b"\0")
        for place, record in enumerate(records)
    )
    video.write_bytes(video.read_bytes() + b"".join(packets))
    return video


def write_subtitles(path, seconds, ahead_s):
    cues = (
        f"{cue + 1}\n00:00:{cue:02},000 --> 00:00:{cue + 1:02},000\n{at(second + ahead_s):%Y-%m-%d %H:%M:%S}.000\n"
        f"[iso: 100] [latitude: {latitude_at(second):.8f}] [longtitude: 11.4] [rel_alt: 9 abs_alt: 520]\n\n"
        for cue, second in enumerate(seconds)
    )
    path.write_text("".join(cues))
    return path


def write_photo(path, taken_s=None, fix_s=None, gps_time=True, size=(160, 96), **tags):
    """`taken_s` is on the camera's clock, and `fix_s` says where on the drive the photo's own fix lies."""
    exif, names = Image.Exif(), ExifTags.Base
    picture = Image.fromarray(marked_picture(size=size))
    if orientation := tags.pop("Orientation", None):
        exif[names.Orientation], picture = orientation, picture.rotate({6: 90, 8: -90}[orientation], expand=True)
    if taken_s is not None:
        tags["DateTimeOriginal"] = f"{at(taken_s):%Y:%m:%d %H:%M:%S}"
    exif[ExifTags.IFD.Exif] = {names[name]: value for name, value in tags.items()}
    if fix_s is not None:
        time, (degrees, seconds) = at(fix_s), divmod(latitude_at(fix_s) * 3600, 3600)
        gps = {1: "N", 2: (degrees, *divmod(seconds, 60)), 3: "E", 4: (11, 24, 0)}
        exif[ExifTags.IFD.GPSInfo] = gps | (
            {7: (time.hour, time.minute, time.second), 29: "2026:05:04"} if gps_time else {}
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, exif=exif.tobytes(), quality=95)
    return path


def stored_drive(folder, version, then=""):
    """A drive as that format stores it. `then` is SQL that changes it."""
    folder.mkdir(exist_ok=True)
    with closing(sqlite3.connect(folder / "drive.sqlite")) as database:
        database.executescript((ROOT / f"tests/stored/drive-format-{version}.sql").read_text() + then)
    return folder


def survey(inputs, out, **options):
    """The report's notes as one text, and a row for each frame."""
    replay(inputs, out, detector=Detector(SquareFinder()), spacing_m=None, **options)
    return " ".join(report([out], out).notes), rows(out / "detections.csv")


def driven_s(table):
    """How far into the drive each row's position lies."""
    return [(float(row["latitude"]) - 48.1) * METRES_PER_DEGREE / 10 if row["latitude"] else None for row in table]


def logged_s(table):
    return [(datetime.fromisoformat(row["time_utc"][:-1] + "+00:00") - START).total_seconds() for row in table]


def frames_s(first_s, seconds):
    return [first_s + frame / FRAMES_PER_S for frame in range(seconds * FRAMES_PER_S)]
