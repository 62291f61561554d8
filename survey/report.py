"""Writing every output from one or more drive logs."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..runtime.camera import Camera
from ..runtime.drive_log import LOG_NAME
from ..runtime.errors import InputError
from ..runtime.files import replacing
from ..runtime.progress import Progress, silent
from .capture_log import CAPTURE_LOG, write_capture_log
from .coverage import lines_of
from .crops import CROPS, remove_stale_crops, write_crops
from .defect_layer import defect_layer
from .detection_table import COLUMNS, detection_rows
from .driven_roads import driven_roads, simplified
from .findings import Findings, open_findings
from .geopackage import replacing_geopackage, write_geopackage
from .kml import write_kml
from .layer import line_layer
from .notes import survey_notes
from .page import report_page
from .request import REQUEST_NAME, Request
from .road_files import RoadFile, read_roads
from .roads import SNAP_M, Network
from .segments import DEFAULT_SEGMENT_M, segments_of
from .tables import write_table, write_track

DETECTIONS_CSV, TRACK_CSV, DEFECTS_CSV, SEGMENTS_CSV = "detections.csv", "track.csv", "defects.csv", "segments.csv"
GEOPACKAGE, KML, PAGE = "survey.gpkg", "survey.kml", "report.html"
OUTPUT_NAMES = (
    *(DETECTIONS_CSV, "detections.geojson", DEFECTS_CSV, "defects.geojson", SEGMENTS_CSV, TRACK_CSV),
    *(GEOPACKAGE, KML, PAGE, REQUEST_NAME, CROPS, CAPTURE_LOG),
)
ALL_PHOTOS_UP_TO = 50_000
_SEGMENT_RANGE_M = 5, 100_000


@dataclass(frozen=True)
class Summary:
    frames: int
    detections: Counter[str]
    defects: Counter[str]
    surveyed_m: float
    notes: list[str]
    unconfirmed: int


def require_no_outputs(folder: Path, names: Iterable[str] = OUTPUT_NAMES) -> None:
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder} already holds {name}, which would be overwritten. Choose a new --out folder.")


def report(
    drives: Sequence[Path],
    out: Path,
    progress: Progress = silent,
    *,
    camera: Camera | None = None,
    roads: RoadFile | None = None,
    segment_m: float = DEFAULT_SEGMENT_M,
    title: str | None = None,
    all_photos: bool = False,
) -> Summary:
    """Write the drives' outputs in `out`, in place of an earlier report's. Interrupted drives work too."""
    request = Request(
        drives=list(drives), camera=camera, roads=roads, segment_m=segment_m, title=title, all_photos=all_photos
    )
    return write_report(request, out, progress)


def write_report(request: Request, out: Path, progress: Progress = silent) -> Summary:
    """All input is checked before anything is written, and the files take their places together at the end."""
    least_m, most_m = _SEGMENT_RANGE_M
    if not least_m <= request.segment_m <= most_m:
        raise InputError(f"The segment length {request.segment_m:g} m is out of range. Give {least_m} to {most_m} m.")
    with open_findings(request.drives, request.camera) as findings, ExitStack() as files:
        _require_own_folder(out, findings, request)
        plane, counted = findings.plane, np.flatnonzero(findings.counted())
        roads = read_roads(request.roads, plane) if request.roads else driven_roads(findings.driven)
        defects = findings.reviewed_defects().take(counted)
        segments, placed = segments_of(
            Network(roads, plane), defects, findings.seen, findings.classes, plane, request.segment_m
        )
        surveyed_m = float(segments.columns["surveyed_share"] @ segments.columns["length_m"])
        if request.roads and len(findings.seen) and not surveyed_m:
            raise InputError(
                f"No road in {request.roads.path} runs within {SNAP_M:g} m of the drive. "
                "Check that it covers this area and states the right coordinate system, or leave --roads out."
            )
        notes = survey_notes(findings)
        if strays := np.count_nonzero(placed.segment < 0):
            notes.append(f"Defects over {SNAP_M:g} m from every road are in no segment: {strays} of {len(defects)}.")

        box_count = len(findings.defect_of_box)
        every_photo = request.all_photos or box_count <= ALL_PHOTOS_UP_TO
        checksums = write_crops(findings, np.arange(box_count) if every_photo else defects.best_box, out, progress)
        # Ids count the defects that are left out too, so that a review changes none.
        points = defect_layer(findings, defects, counted + 1, placed, segments, checksums)
        swaths = list(map(simplified, lines_of(findings.seen)))
        seen = line_layer("coverage", {"id": np.arange(len(swaths)) + 1}, swaths, plane)

        def file(name: str) -> Path:
            return files.enter_context(replacing(out / name))

        defect_ids = np.zeros(len(findings.defects), np.int64)
        defect_ids[counted] = counted + 1
        write_table(files, out / DETECTIONS_CSV, COLUMNS, detection_rows(findings, checksums, defect_ids))
        write_table(files, out / DEFECTS_CSV, list(points.columns), points.rows())
        write_table(files, out / SEGMENTS_CSV, list(segments.columns), segments.rows(), as_points=False)
        write_capture_log(files, out, findings)
        write_track(file(TRACK_CSV), list(itertools.chain(*(drive.fixes for drive in findings.drives))))
        write_geopackage([points, segments, seen], files.enter_context(replacing_geopackage(out / GEOPACKAGE)))
        write_kml(segments, points, findings.classes, file(KML))
        file(PAGE).write_bytes(report_page(findings, request, points, segments, notes, out).encode(errors="replace"))
        file(REQUEST_NAME).write_text(request.stored(out), encoding="utf-8")
    remove_stale_crops(checksums, out)

    def by_class(class_ids: Iterable[int]) -> Counter[str]:
        return Counter({findings.classes[class_id]: count for class_id, count in Counter(class_ids).items()})

    return Summary(
        frames=sum(len(drive.frames) for drive in findings.drives),
        detections=by_class(itertools.chain(*(drive.boxes.class_id.tolist() for drive in findings.drives))),
        defects=by_class(defects.class_id.tolist()),
        surveyed_m=surveyed_m,
        notes=notes,
        unconfirmed=findings.unconfirmed_count(),
    )


def _require_own_folder(out: Path, findings: Findings, request: Request) -> None:
    logs = [drive.reader.path.resolve() for drive in findings.drives]
    if (out / LOG_NAME).exists():
        if logs != [(out / LOG_NAME).resolve()]:
            raise InputError(
                f"{out} already holds a drive, whose own files would be overwritten. Choose a new --out folder."
            )
    elif not Request.is_in(out):
        require_no_outputs(out, (name for name in OUTPUT_NAMES if name != CROPS))  # an interrupted report leaves that
    if request.roads and request.roads.path.resolve() in [(out / name).resolve() for name in OUTPUT_NAMES]:
        raise InputError(f"{request.roads.path} would be overwritten by the report. Choose another --out folder.")
