"""Writing every output from one or more drive logs."""

import array
import itertools
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..runtime.drive_log import LOG_NAME, DriveReader, LoggedDetection
from ..runtime.errors import InputError
from ..runtime.gps.track import Track
from ..runtime.progress import Progress, silent
from ..runtime.utc import iso_times
from .tables import DETECTION_COLUMNS, Row, csv_table, detection_row, geojson_points, write_track

DETECTIONS_CSV, DETECTIONS_GEOJSON, TRACK_CSV, CROPS = OUTPUT_NAMES = (
    "detections.csv",
    "detections.geojson",
    "track.csv",
    "crops",
)
_CROP_NAME = re.compile(r"detection-([0-9]{7,})-([0-9a-f]{8})\.jpg")
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Summary:
    frames: int
    detections: Counter[str]
    notes: list[str]


def require_no_outputs(folder: Path) -> None:
    for name in OUTPUT_NAMES:
        if (folder / name).exists():
            raise InputError(f"{folder} already holds {name}, which would be overwritten. Choose a new --out folder.")


def report(drives: Sequence[Path], out: Path, progress: Progress = silent) -> Summary:
    """Write the drives' outputs in `out`, in place of an earlier report's. Interrupted drives work too."""
    with ExitStack() as cleanup:
        opened = [cleanup.enter_context(closing(DriveReader(drive))) for drive in drives]
        readers = list({reader.path.resolve(): reader for reader in opened}.values())
        if (out / LOG_NAME).exists() and [reader.path.resolve() for reader in readers] != [(out / LOG_NAME).resolve()]:
            raise InputError(
                f"{out} already holds a drive, whose own files would be overwritten. Choose a new --out folder."
            )
        fixes = [reader.fixes() for reader in readers]
        total = sum(reader.detection_count() for reader in readers)

        (out / CROPS).mkdir(parents=True, exist_ok=True)
        columns = (*DETECTION_COLUMNS, "photo")
        add_to_csv = cleanup.enter_context(csv_table(out / DETECTIONS_CSV, columns))
        add_to_geojson = cleanup.enter_context(geojson_points(out / DETECTIONS_GEOJSON, columns))
        counts: Counter[str] = Counter()
        frames, notes, checksums = 0, [], array.array("L")
        for reader, track in zip(readers, map(Track, fixes), strict=True):
            for detection, row in _tagged(reader, track):
                # With its checksum in the name, no photo replaces one that an earlier table still names.
                checksums.append(zlib.crc32(detection.photo_jpeg))
                photo = f"{CROPS}/detection-{len(checksums):07}-{checksums[-1]:08x}.jpg"
                (out / photo).write_bytes(detection.photo_jpeg)
                add_to_csv((*row, photo))
                add_to_geojson((*row, photo))
                counts[detection.class_name] += 1
                progress(len(checksums), total)
            placed = _frames_placed(reader, track)
            frames += len(placed)
            notes += [f"{reader.path.parent}: {note}" for note in _notes(reader, track, placed)]
        write_track(out / TRACK_CSV, list(itertools.chain(*fixes)))
    _remove_stale_crops(checksums, out / CROPS)
    return Summary(frames, counts, notes)


def _tagged(reader: DriveReader, track: Track) -> Iterator[tuple[LoggedDetection, Row]]:
    """Each detection with the time of its frame, and the antenna's position then."""
    start_ns, detections = reader.facts.start_utc_ns, reader.detections()
    while chunk := list(itertools.islice(detections, _ROWS_AT_ONCE)):
        times_ns = reader.utc_ns(np.array([detection.time_ns for detection in chunk], np.int64))
        for found, time, place in zip(chunk, iso_times(times_ns), track.positions(times_ns).tolist(), strict=True):
            time_utc, position = None if start_ns is None else time, None if math.isnan(place[0]) else place
            box_px = found.x1, found.y1, found.x2, found.y2
            yield (
                found,
                detection_row(
                    found.source, found.frame, time_utc, found.class_name, found.confidence, box_px, position
                ),
            )


def _frames_placed(reader: DriveReader, track: Track) -> NDArray[np.bool_]:
    times_ns = reader.utc_ns(np.fromiter(reader.frame_times_ns(), np.int64))
    return np.isfinite(track.positions(times_ns)[:, 0])


def _notes(reader: DriveReader, track: Track, placed: NDArray[np.bool_]) -> Iterator[str]:
    yield from reader.notes()
    if not reader.facts.complete:
        yield f"the drive did not run to its end; it holds the first {len(placed)} frames analysed."
    if not len(track.times_utc_ns):
        yield "no GPS log was given, so there are no positions. Replay with --gps to get them."
    elif not placed.all():
        yield f"{np.count_nonzero(~placed)} of {len(placed)} frames have no position: the log has no fix there."


def _remove_stale_crops(checksums: Sequence[int], folder: Path) -> None:
    for path in folder.iterdir():
        if match := _CROP_NAME.fullmatch(path.name):
            place = int(match[1]) - 1
            if place >= len(checksums) or checksums[place] != int(match[2], 16):
                path.unlink()
