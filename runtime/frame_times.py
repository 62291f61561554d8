"""Guarding a video's clock: a frame with a wrong time would get a wrong position."""

from collections.abc import Callable, Iterable, Iterator

from .errors import InputError
from .pictures import Frame
from .utc import SECOND_NS

_JUMP_NS = SECOND_NS


def without_stray_times(frames: Iterable[Frame], on_stray: Callable[[], None]) -> Iterator[Frame]:
    """A frame whose time jumps is held until the next shows whether the clock or only that frame jumped."""
    last_ns: int | None = None
    held: Frame | None = None
    for frame in frames:
        if held is not None and last_ns is not None:
            if last_ns < held.time_ns <= frame.time_ns:
                last_ns = held.time_ns
                yield held
            elif frame.time_ns >= last_ns:
                on_stray()
            else:
                raise InputError(
                    f"{frame.source}'s clock jumps back at frame {held.index}, as where clips were joined, "
                    "so later frames cannot be placed. Replay the original clips one by one."
                )
            held = None
        if last_ns is not None and abs(frame.time_ns - last_ns) > _JUMP_NS:
            held = frame
        else:
            last_ns = frame.time_ns
            yield frame
    if held is not None and last_ns is not None:
        if held.time_ns > last_ns:
            yield held
        else:
            on_stray()
