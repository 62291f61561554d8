"""The options that `live` and `doctor` share, and the settings that they make."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..runtime.live.settings import Settings

SettingsFile = Annotated[
    Path | None, typer.Option("--settings", metavar="FILE", help="A TOML file of settings, which options override.")
]
Source = Annotated[
    str | None,
    typer.Option(metavar="SRC", help="/dev/videoN, csi://N, rtsp://..., a GStreamer pipeline or a video file."),
]
Gps = Annotated[str | None, typer.Option("--gps", metavar="GPS", help="A serial device, or gpsd://HOST:PORT.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Each start makes a new drive folder in here.")]


def settings_from(path: Path | None, context: typer.Context) -> "Settings":
    """The options that were typed override the file, and the others' defaults do not.

    The token is no option, as every user of a computer can read a command line.
    """
    from ..runtime.live.settings import read_settings

    typed = {
        "spacing_m" if name == "spacing" else name: value
        for name, value in context.params.items()
        if name != "settings_file" and (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE"
    }
    return read_settings(path, status_token=os.environ.get("PAVECAM_STATUS_TOKEN") or None, **typed)
