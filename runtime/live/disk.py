"""What a disk has no room for. As it fills, the bulkiest goes first, and nothing is ever deleted."""

import shutil
from pathlib import Path

from ..gaps import Kind

_RESERVES: dict[Kind, int] = {"recording": 20, "photos": 5, "detections": 1}
"""Each is stored while this many times `keep_free_mb` are free."""


def free_mb(folder: Path) -> float:
    return shutil.disk_usage(folder).free / 1e6


def lacks_room_for(free_mb: float, keep_free_mb: int, record: bool) -> list[Kind]:
    wanted = (kind for kind in _RESERVES if record or kind != "recording")
    return [kind for kind in wanted if free_mb < _RESERVES[kind] * keep_free_mb]
