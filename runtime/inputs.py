"""From whatever a user names to a drive that can be replayed."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from .alignment import start_ns_of
from .card import read_card
from .clip_timeline import ClipTimeline
from .errors import InputError
from .photo_timeline import PhotoTimeline
from .timeline import Timeline


def open_timeline(
    inputs: Sequence[Path], gps: Path | None = None, start: datetime | None = None, time_lapse_s: float | None = None
) -> Timeline:
    """The files and folders of one drive. `time_lapse_s` is the real time from one frame to the next."""
    start_ns, card = start_ns_of(start), read_card(inputs)
    if time_lapse_s is not None and not card.videos:
        raise InputError(f"{card.name} holds photos, which have their own times. Leave out --time-lapse.")
    if time_lapse_s is not None and not 0 < time_lapse_s <= 3600:
        raise InputError("--time-lapse is the seconds between a video's frames. Give more than 0 and at most 3600.")
    if card.videos:
        return ClipTimeline(card, gps, start_ns, time_lapse_s)
    return PhotoTimeline(card, gps, start_ns)
