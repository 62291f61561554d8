"""The columns of defects.csv and defects.geojson."""

import numpy as np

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
    calibrated = np.concatenate([np.full(len(drive.boxes), int(drive.calibrated)) for drive in findings.drives])
    columns = {
        "id": ids,
        "class": texts(findings.classes)[defects.class_id],
        "confidence": defects.confidence.round(4),
        "sightings": defects.sightings,
        "passes": defects.passes,
        "length_m": defects.length_m.round(2),
        "width_m": defects.width_m.round(2),
        "position_error_m": np.ceil(defects.position_error_m * 10) / 10,
        "camera": texts(["default", "calibrated"])[calibrated[best]],
        "heading_deg": findings.plane.bearings_deg(defects.centre, defects.travel).round(1),
        "road": np.append(segments.columns["road"], texts([None]))[placed.segment],
        "chainage_m": placed.chainage_m.round(1),
        "segment": np.ma.masked_equal(placed.segment + 1, 0),
        "review": texts(["unreviewed", "accepted"])[(findings.verdicts()[ids - 1] >= 0).astype(int)],
        "time_utc": texts(known_times(times_ns[best])),
        "photo": texts(list(map(crop_name, best.tolist(), checksums[best].tolist()))),
    }
    return point_layer("defects", columns, defects.centre, findings.plane)
