"""The time in a camera's file name. It is the clip's start, in a zone that the name does not give."""

import re
from datetime import datetime, timezone
from pathlib import Path

from .utc import to_ns

_DATE_GAP, _MIDDLE, _TIME_GAP = r"[-_.]?", r"(?:[-_ T]| at )?", r"[-_.:hm]?"
_TIME = re.compile(
    rf"(?<!\d)(20\d\d|\d\d(?=\d{{4}}[-_]\d{{6}})){_DATE_GAP}(\d\d){_DATE_GAP}(\d\d){_MIDDLE}"
    rf"(\d\d){_TIME_GAP}(\d\d){_TIME_GAP}(\d\d)(\d{{3}}(?!\d))?(?! ?[AP]M)"
)


def time_in_name(path: Path) -> int | None:
    """Such as 20260504_093001_NF, 2026_0504_093001_012F, NO20260504-093001 or 260504_093001_001."""
    if not (match := _TIME.search(path.stem)):
        return None
    year, month, day, hour, minute, second, milliseconds = (int(part or 0) for part in match.groups())
    try:
        return to_ns(datetime(2000 + year % 100, month, day, hour, minute, second, milliseconds * 1000, timezone.utc))
    except ValueError:
        return None
