"""The options that say which frames are analysed, and when they were taken."""

from typing import Annotated

import typer

from ..runtime.errors import InputError

EveryFrame = Annotated[bool, typer.Option("--every-frame", help="Analyse every frame, at any speed.")]
Spacing = Annotated[
    float | None, typer.Option(metavar="METRES", help="The distance between analysed frames.", show_default="2")
]
TimeLapse = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS", help="The real time between a time-lapse's frames.", show_default="by its GPS or metadata"
    ),
]


def spacing_m_of(every_frame: bool, spacing: float | None) -> float | None:
    from ..runtime.sampling import DEFAULT_SPACING_M, require_spacing

    if every_frame and spacing is not None:
        raise InputError("--every-frame and --spacing contradict each other. Give one of them.")
    require_spacing(spacing)
    return None if every_frame else spacing or DEFAULT_SPACING_M
