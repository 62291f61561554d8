"""What a video says about when it was filmed, and how far that can be believed."""

from typing import NamedTuple

from .name_times import time_in_name
from .utc import SECOND_NS, to_ns, zone_near
from .video import Video, stated_time


class Stamp(NamedTuple):
    time_ns: int
    origin: str  # for messages
    claims_utc: bool  # which many cameras do wrongly
    may_be_end: bool = False
    zone_ns: int | None = None  # where two clocks in the file prove it


def stamp_of(video: Video, length_ns: int, subtitles_start_ns: int | None = None) -> Stamp | None:
    """A name or subtitle gives the start in local time, so beside the metadata it shows what that means."""
    metadata = video.metadata
    apple = stated_time(metadata.get("com.apple.quicktime.creationdate", ""))
    if apple and (offset := apple.utcoffset()) is not None:
        return Stamp(to_ns(apple), "metadata", True, zone_ns=round(offset.total_seconds()) * SECOND_NS)
    local_ns = subtitles_start_ns or time_in_name(video.path)
    local_origin = "subtitles" if subtitles_start_ns else "name"
    if local_ns and video.path.name.startswith("PXL_"):  # Pixel phones name their files in UTC
        return Stamp(local_ns, local_origin, True, zone_ns=0)
    if not (created := stated_time(metadata.get("creation_time", ""))):
        return Stamp(local_ns, local_origin, False) if local_ns else None
    created_ns = to_ns(created)
    agreeing = [
        (abs(local_ns - start_ns - zone_ns), local_ns - zone_ns, zone_ns)
        for start_ns in (created_ns, created_ns - length_ns)
        if local_ns and (zone_ns := zone_near(local_ns - start_ns)) is not None
    ]
    if agreeing:
        _, start_ns, zone_ns = min(agreeing)
        return Stamp(start_ns, f"metadata and {local_origin}", zone_ns != 0, zone_ns=zone_ns or None)
    if "com.android.version" in metadata:  # Android stamps the end
        return Stamp(created_ns - length_ns, "metadata", True)
    return Stamp(created_ns, "metadata", created.tzinfo is not None, may_be_end=True)
