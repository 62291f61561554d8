"""The stretches of a live drive in which something was missing."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from .utc import SECOND_NS

Kind = Literal["camera", "gps", "dropped", "recording", "photos", "detections"]

_LOSSES: dict[Kind, str] = {
    "camera": "the camera gave no usable picture",
    "gps": "there was no GPS fix",
    "recording": "frames were not recorded",
    "photos": "photos were not stored",
    "detections": "nothing was stored",
}


class Gap(NamedTuple):
    kind: Kind
    start_ns: int
    end_ns: int
    cause: str
    frames: int = 0  # for dropped frames only


def summarise(gaps: Sequence[Gap]) -> Iterator[str]:
    for kind, loss in _LOSSES.items():
        if spans := [(gap.end_ns - gap.start_ns, gap.cause) for gap in gaps if gap.kind == kind]:
            total_s, (longest_ns, cause) = sum(span_ns for span_ns, _ in spans) / SECOND_NS, max(spans)
            several = f" in {len(spans)} gaps, the longest {longest_ns / SECOND_NS:.1f} s" if len(spans) > 1 else ""
            yield f"{loss} for {total_s:.1f} s{several}: {cause}."
    if dropped := sum(gap.frames for gap in gaps):
        yield f"{dropped} of the frames that were due were dropped, as the computer did not keep up."
