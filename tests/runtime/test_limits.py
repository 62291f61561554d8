"""Each input past a limit is refused by a process that may not use much memory."""

import struct
import subprocess
import sys
import zlib
from importlib.util import find_spec

import pytest

from cameras import write_log
from pavecam.runtime.errors import InputError
from pavecam.runtime.gps.files import read_fixes

CAPPED = """
import resource, sys
from pathlib import Path
from pavecam.runtime.errors import InputError
from {module} import {function} as read

used_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used_bytes + 200_000_000,) * 2)
for path in map(Path, sys.argv[1:]):
    try:
        print("accepted", read({arguments}) and "")
    except InputError as error:
        print(error)
"""
LAUGHS = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")


def refuses(folder, function, arguments, cases):
    """Each case is a file's name, its first bytes, its size if that is more, and the cause to be named."""
    for name, head, size_bytes, _ in cases:
        (folder / name).parent.mkdir(exist_ok=True)
        with (folder / name).open("wb") as file:
            file.write(head.encode() if isinstance(head, str) else head)
            file.truncate(size_bytes)
    module, _, function = function.rpartition(".")
    code = CAPPED.format(module=module, function=function, arguments=arguments)
    result = subprocess.run([sys.executable, "-c", code, *(case[0] for case in cases)], cwd=folder, capture_output=True)
    assert not result.stderr
    for (name, *_, cause), message in zip(cases, result.stdout.decode().splitlines(), strict=True):
        assert name in message
        assert cause in message


def png(side_px):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", side_px, side_px, 8, 2, 0, 0, 0), b"IDAT" + zlib.compress(bytes(99)))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def test_gps_files(tmp_path):
    cases = [
        ("huge.gpx", "<gpx>", 2 * 10**9, "limit is 1,000 MB"),
        ("deep.gpx", "<gpx>" + "<a>" * 10**6, None, "100 levels"),
        ("laughs.gpx", f'<!DOCTYPE gpx [<!ENTITY e0 "ha">{LAUGHS}]><gpx>&e10;</gpx>', None, "entities"),
        ("outside.gpx", '<!DOCTYPE gpx [<!ENTITY e SYSTEM "deep.gpx">]><gpx>&e;</gpx>', None, "entities"),
        ("line.csv", "time,lat,lon\n" + "1" * 10**6, 9 * 10**8, "100,000 characters"),
        ("line.srt", "00:00:00,000 -->\n" + "1" * 10**6, 9 * 10**8, "100,000 characters"),
    ]
    refuses(tmp_path, "pavecam.runtime.gps.files.read_fixes", "path", cases)


def test_settings(tmp_path):
    cases = [("huge.toml", "a = 1", 10**9, "limit is 10 MB"), ("deep.toml", "a = " + "[" * 10**6, None, "not TOML")]
    refuses(tmp_path, "pavecam.runtime.camera_file.read_camera", "path", cases)


def test_roads(tmp_path):
    cases = [("huge.json", "{", 2 * 10**9, "limit is 1,000 MB"), ("deep.json", "[" * 10**6, None, "cannot be read")]
    refuses(tmp_path, "pavecam.survey.road_files.read_roads", "sys.modules[read.__module__].RoadFile(path), 0", cases)


def test_photos(tmp_path):
    cases = [
        ("large.png", png(16_000), None, "250 megapixels"),
        ("absurd.png", png(30_000), None, "250 megapixels"),
        ("long.png", png(100), 2 * 10**9, "limit is 1,000 MB"),
    ]
    refuses(tmp_path, "pavecam.runtime.photos.read_photo", "path", cases)


@pytest.mark.skipif(not find_spec("torch"), reason="the data sets' readers need the train extra")
def test_labels(tmp_path):
    cases = [
        ("a/huge.xml", "<annotation>", 10**9, "limit is 10 MB"),
        ("b/deep.xml", "<annotation>" + "<a>" * 10**6, None, "100 levels"),
        ("c/laughs.xml", f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><annotation>&e10;</annotation>', None, "entities"),
        ("d/huge.json", "{", 2 * 10**9, "limit is 1,000 MB"),
        ("e/deep.json", "[" * 10**6, None, "not JSON"),
    ]
    refuses(tmp_path, "pavecam.training.datasets.reader.read_labelled", "path.parent, ['pothole']", cases)


def test_the_count_of_fixes(tmp_path, monkeypatch):
    monkeypatch.setattr("pavecam.runtime.gps.log.MAX_FIXES", 5)
    assert len(read_fixes(write_log(tmp_path / "a.nmea", range(5)))) == 5
    with pytest.raises(InputError, match="more than 5 fixes"):
        read_fixes(write_log(tmp_path / "a.nmea", range(6)))
