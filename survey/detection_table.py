"""The rows of detections.csv."""

from collections.abc import Iterator

import numpy as np

from ..runtime.utc import iso_times
from .arrays import Ints
from .crops import crop_name
from .findings import Findings
from .layer import texts, values
from .tables import DEGREE_DECIMALS, DETECTION_COLUMNS, ROWS_AT_ONCE, Row

COLUMNS = (*DETECTION_COLUMNS, "photo", "defect")


def detection_rows(findings: Findings, checksums: Ints, defect_ids: Ints) -> Iterator[Row]:
    """Each box with the time of its frame and the antenna's position then. A defect that is not counted has id 0."""
    box_defect_ids = np.ma.masked_equal(np.append(defect_ids, 0)[findings.defect_of_box], 0)
    for drive, rows, first in findings.by_drive(np.arange(len(checksums))):
        for batch in np.array_split(rows, 1 + len(rows) // ROWS_AT_ONCE):
            boxes, numbers = drive.boxes.take(batch), batch + first
            frames = drive.frames.take(boxes.frame)
            yield from zip(
                texts(drive.sources)[frames.source].tolist(),
                frames.index.tolist(),
                [None] * len(batch) if drive.facts.start_utc_ns is None else iso_times(frames.time_ns),
                texts(findings.classes)[boxes.class_id].tolist(),
                boxes.confidence.round(4).tolist(),
                *boxes.corners_px.round(1).T.tolist(),
                *map(values, frames.place.round(DEGREE_DECIMALS).T),
                map(crop_name, numbers.tolist(), checksums[numbers].tolist()),
                box_defect_ids[numbers].tolist(),
                strict=True,
            )
