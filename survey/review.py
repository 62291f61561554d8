"""A review of a report's defects: what there is to decide, and storing each decision."""

from typing import Any

import numpy as np

from .arrays import Ints
from .colours import class_colour
from .crops import photos_jpeg
from .decisions import REJECTED, UNDECIDED, store_verdict
from .findings import Findings

_MOST_PHOTOS = 6


class Review:
    """Defects have the report's ids, which count from 1. Those that no other frame confirmed are offered too."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._boxes = np.argsort(findings.defect_of_box, kind="stable")
        self._firsts = np.searchsorted(findings.defect_of_box[self._boxes], np.arange(len(findings.defects) + 1))

    def listing(self) -> dict[str, Any]:
        findings, defects = self._findings, self._findings.defects
        return {
            "classes": [{"name": name, "colour": class_colour(number)} for number, name in enumerate(findings.classes)],
            "class": defects.class_id.tolist(),
            "confirmed": defects.confirmed.tolist(),
            "verdict": findings.verdicts().tolist(),
        }

    def details(self, defect_id: int) -> dict[str, Any]:
        boxes = self._boxes_of(defect_id)
        defect = self._findings.defects.take(slice(defect_id - 1, defect_id))
        best = int(defect.best_box[0])
        others = boxes[boxes != best]
        spread = others[np.linspace(0, len(others) - 1, min(len(others), _MOST_PHOTOS - 1)).astype(int)]
        numbers = {name: getattr(defect, name).item() for name in ("confidence", "sightings", "length_m", "width_m")}
        return numbers | {
            "place": self._findings.plane.places(defect.centre)[0].tolist(),
            "boxes": [best, *spread.tolist()],
        }

    def photo_jpeg(self, box: int) -> bytes:
        return dict(photos_jpeg(self._findings, np.array([box])))[box]

    def decide(self, defect_id: int, verdict: int) -> None:
        """`verdict` is the number of a class, REJECTED or UNDECIDED."""
        if verdict not in (UNDECIDED, REJECTED, *range(len(self._findings.classes))):
            raise LookupError(verdict)
        for drive, rows, first in self._findings.by_drive(self._boxes_of(defect_id)):
            store_verdict(drive, rows, verdict, self._findings.classes)
            self._findings.box_verdicts[rows + first] = verdict

    def _boxes_of(self, defect_id: int) -> Ints:
        if not 0 < defect_id < len(self._firsts):
            raise LookupError(defect_id)
        return self._boxes[self._firsts[defect_id - 1] : self._firsts[defect_id]]
