"""report.html: one file with its scripts, its data and as many photos as keep it small enough to send."""

import base64
import json
from collections.abc import Iterable
from datetime import datetime, timezone
from importlib.metadata import version
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import shapely

from ..runtime.utc import iso_times
from .arrays import Ints
from .colours import CONDITION_COLOURS, class_colour
from .condition import BANDS, SURVEYED_SHARE, measure_of
from .decisions import REJECTED
from .drives import Drive
from .findings import Findings
from .layer import Layer, values
from .request import Request

WEB = Path(__file__).parent / "web"
_EMBEDDED_PHOTO_BYTES = 6_000_000
_DEFECT_COLUMNS = (
    "id",
    "confidence",
    "sightings",
    "length_m",
    "width_m",
    "position_error_m",
    "segment",
    "chainage_m",
    "photo",
)
_MAP_DECIMALS = 6


def filled(name: str, **parts: str) -> str:
    return Template((WEB / name).read_text(encoding="utf-8")).substitute(parts)


def assets(*names: str) -> str:
    return "\n".join((WEB / name).read_text(encoding="utf-8") for name in names)


def report_page(
    findings: Findings, request: Request, defects: Layer, segments: Layer, notes: list[str], out: Path
) -> str:
    verdicts, class_ids = findings.verdicts(), {name: number for number, name in enumerate(findings.classes)}
    data = {
        "title": request.title,
        "made": f"{datetime.now(timezone.utc):%Y-%m-%d}",
        "version": version("pavecam"),
        "roads": request.roads and request.roads.path.name,
        "segment_m": request.segment_m,
        "notes": notes,
        "classes": [
            {"name": name, "colour": class_colour(number), "unit": measure_of(name).unit, **measure_of(name)._asdict()}
            for name, number in class_ids.items()
        ],
        "conditions": CONDITION_COLOURS,
        "bands": BANDS,
        "surveyed_share": SURVEYED_SHARE,
        "rejected": int(np.count_nonzero(verdicts == REJECTED)),
        "unconfirmed": findings.unconfirmed_count(),
        "drives": list(map(_provenance, findings.drives)),
        "segments": {name: values(column) for name, column in segments.columns.items()},
        "lines": [shapely.get_coordinates(line)[:, ::-1].round(_MAP_DECIMALS).tolist() for line in segments.geometries],
        "defects": {name: values(defects.columns[name]) for name in _DEFECT_COLUMNS}
        | {name: defects.columns[name].round(_MAP_DECIMALS).tolist() for name in ("latitude", "longitude")}
        | {
            "class": [class_ids[name] for name in defects.columns["class"]],
            "accepted": (defects.columns["review"] == "accepted").astype(int).tolist(),
        },
        "photos": _embedded(defects.columns["photo"][_worst_first(defects, segments)], out),
    }
    return filled(
        "report.html",
        style=assets("vendor/leaflet.css", "base.css", "report.css"),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        licence=assets("vendor/LICENSE-leaflet").replace("--", "-"),
        script=assets("vendor/leaflet.js", "dom.js", "report_data.js", "report_map.js", "report.js"),
    )


def _worst_first(defects: Layer, segments: Layer) -> Ints:
    ranks = np.append(np.inf, np.ma.filled(segments.columns["rank"].astype(float), np.inf))
    return np.argsort(ranks[np.ma.filled(defects.columns["segment"], 0)], kind="stable")


def _embedded(photos: Iterable[str | None], out: Path) -> dict[str, str]:
    embedded, size = {}, 0
    for photo in filter(None, photos):
        embedded[photo] = base64.b64encode((out / photo).read_bytes()).decode()
        size += len(embedded[photo])
        if size > _EMBEDDED_PHOTO_BYTES:
            break
    return embedded


def _provenance(drive: Drive) -> dict[str, Any]:
    facts, times_ns = drive.facts, drive.frames.time_ns
    return {
        "name": drive.folder.resolve().name,
        "sources": drive.sources[:3],
        "source_count": len(drive.sources),
        "times": iso_times(times_ns[[0, -1]]) if len(times_ns) and facts.start_utc_ns is not None else [],
        "frames": len(drive.frames),
        "boxes": len(drive.boxes),
        "camera": drive.camera.model_dump(),
        "calibrated": drive.calibrated,
        "model": facts.model.provenance,
        "precision": facts.model.precision,
        "backend": facts.backend,
        "thresholds": dict(zip(facts.model.classes, facts.thresholds, strict=True)),
    }
