"""The columns of defects.csv and defects.geojson."""

import zlib

import numpy as np

from ..runtime.drive_log import DriveFacts
from ..runtime.utc import known_times
from .arrays import Ints
from .crops import crop_name
from .defects import Defects
from .findings import Findings
from .layer import Layer, point_layer, texts
from .segments import Placed


def defect_layer(
    findings: Findings, defects: Defects, ids: Ints, placed: Placed, segments: Layer, checksums: Ints
) -> Layer:
    best = defects.best_box
    times_ns = np.concatenate([drive.frames.time_ns[drive.boxes.frame] for drive in findings.drives])
    drive_of_best = np.searchsorted(np.cumsum([len(drive.boxes) for drive in findings.drives]), best, "right")
    columns = {
        "id": ids,
        "class": texts(findings.classes)[defects.class_id],
        "confidence": defects.confidence.round(4),
        "sightings": defects.sightings,
        "passes": defects.passes,
        "length_m": defects.length_m.round(2),
        "width_m": defects.width_m.round(2),
        "position_error_m": np.ceil(defects.position_error_m * 10) / 10,
        "camera": texts(["calibrated" if drive.calibrated else "default" for drive in findings.drives])[drive_of_best],
        "heading_deg": findings.plane.bearings_deg(defects.centre, defects.travel).round(1),
        "road": np.append(segments.columns["road"], texts([None]))[placed.segment],
        "chainage_m": placed.chainage_m.round(1),
        "segment": np.ma.masked_equal(placed.segment + 1, 0),
        "review": texts(["unreviewed", "accepted"])[(findings.verdicts()[ids - 1] >= 0).astype(int)],
        "time_utc": texts(known_times(times_ns[best])),
        "photo": texts(list(map(crop_name, best.tolist(), checksums[best].tolist()))),
        "detector": texts([_detector_id(drive.facts) for drive in findings.drives])[drive_of_best],
    }
    return point_layer("defects", columns, defects.centre, findings.plane)


def _detector_id(facts: DriveFacts) -> str:
    """The same for the same model, precision and thresholds."""
    return f"d{zlib.crc32(f'{facts.model.as_metadata()}{facts.thresholds}'.encode()):08x}"
