import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.live import Live
from rich.text import Text

from .console import messages, results, say
from .options import CameraFile, Model, Threshold, open_detector
from .report import report
from .sampling import EveryFrame, Spacing

if TYPE_CHECKING:
    from ..runtime.live.settings import Settings
    from ..runtime.live.status import Status

SettingsFile = Annotated[
    Path | None, typer.Option("--settings", metavar="FILE", help="A TOML file of settings, which options override.")
]
Source = Annotated[
    str | None,
    typer.Option(metavar="SRC", help="/dev/videoN, csi://N, rtsp://..., a GStreamer pipeline or a video file."),
]
Gps = Annotated[str | None, typer.Option("--gps", metavar="GPS", help="A serial device, or gpsd://HOST:PORT.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Each start makes a new drive folder in here.")]
Backend = Annotated[
    Literal["auto", "tensorrt", "cuda", "cpu"] | None,
    typer.Option(case_sensitive=False, help="auto takes the fastest that works.", show_default="auto"),
]

_LOGGED_LINE_EVERY_S = 60
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def live(
    settings_file: SettingsFile = None,
    source: Source = None,
    gps: Gps = None,
    out: Out = None,
    record: Annotated[
        bool | None, typer.Option("--record/--no-record", help="Keep the analysed frames, for pavecam replay.")
    ] = None,
    camera: CameraFile = None,
    model: Model = None,
    threshold: Threshold = None,
    backend: Backend = None,
    every_frame: EveryFrame = False,
    spacing: Spacing = None,
    crop: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="LEFT TOP RIGHT BOTTOM", help="The road's part of the picture, in shares from 0 to 1."),
    ] = None,
    status_address: Annotated[
        str | None,
        typer.Option(
            metavar="IP",
            help="Where the status page listens. Beyond loopback it needs PAVECAM_STATUS_TOKEN.",
            show_default="127.0.0.1",
        ),
    ] = None,
    status_port: Annotated[
        int | None, typer.Option(metavar="PORT", help="The status page's port.", show_default="8470")
    ] = None,
) -> None:
    """Survey from a camera and a GPS receiver, until stopped."""
    from ..runtime.live.survey import LiveSurvey, check_devices

    settings = settings_from(
        settings_file,
        source=source,
        gps=gps,
        out=out,
        record=record,
        camera=camera,
        model=model,
        threshold=threshold,
        backend=backend,
        every_frame=every_frame or None,
        spacing_m=spacing,
        crop=crop,
        status_address=status_address,
        status_port=status_port,
    )
    size = check_devices(settings)
    detector = open_detector(
        settings.model, settings.threshold, settings.backend, picture=size, crop=settings.road(size)
    )
    stop = threading.Event()
    with _stopping_on_signals(stop) as received:
        survey = LiveSurvey(settings, detector, stop, picture=size)
        say(f"Surveying into {survey.folder}. Stop with Ctrl-C.")
        with _status_line() as show:
            survey.run(show)
    # A shutdown leaves no time for a day's report, and a full disk no room.
    if set(received) - {signal.SIGINT} or any(alarm.title.startswith("DISK") for alarm in survey.status.alarms):
        results.print(f"The drive is stored. For its tables and photos: pavecam report {survey.folder} --out DIR")
    else:
        report([survey.folder], survey.folder)


def settings_from(path: Path | None, **options: Any) -> "Settings":
    """The token is no option, as every user of a computer can read a command line."""
    from ..runtime.live.settings import read_settings

    return read_settings(path, status_token=os.environ.get("PAVECAM_STATUS_TOKEN") or None, **options)


@contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[list[int]]:
    received: list[int] = []

    def on_signal(number: int, _: object) -> None:
        received.append(number)
        threading.Thread(target=stop.set).start()  # the interrupted thread may hold the event's lock

    heeded = [
        number for number in _STOP_SIGNALS if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN
    ]
    before = {number: signal.signal(number, on_signal) for number in heeded}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _status_line() -> Iterator[Callable[["Status"], None]]:
    """A terminal's line is rewritten; a log gets one a minute. Both keep each urgent alarm and its end."""
    raised: set[str] = set()
    logged_s = time.monotonic()

    def show(status: "Status") -> None:
        nonlocal raised, logged_s
        alarms = {alarm.title: alarm.cause for alarm in status.alarms if alarm.urgent}
        for title in sorted(alarms.keys() - raised):
            say(f"warning: {title}: {alarms[title]}.")
        for title in sorted(raised - alarms.keys()):
            say(f"{title} is over.")
        raised = set(alarms)
        if messages.is_terminal:
            style = "bold white on red" if alarms else ""
            line.update(Text(status.line(), style, no_wrap=True, overflow="ellipsis"), refresh=True)
        elif time.monotonic() - logged_s >= _LOGGED_LINE_EVERY_S:
            logged_s = time.monotonic()
            say(status.line())

    with Live(console=messages, auto_refresh=False, transient=True) as line:
        yield show
