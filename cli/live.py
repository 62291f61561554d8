import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from .console import results, say
from .live_options import Gps, Out, SettingsFile, Source, settings_from
from .options import BackendName, CameraFile, CropShares, Model, Threshold, open_detector
from .report import report
from .sampling import EveryFrame, Spacing
from .status_line import status_line

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def live(
    context: typer.Context,
    settings_file: SettingsFile = None,
    source: Source = None,
    gps: Gps = None,
    out: Out = None,
    record: Annotated[bool, typer.Option(help="Keep the analysed frames, for pavecam replay.")] = False,
    camera: CameraFile = None,
    model: Model = None,
    threshold: Threshold = None,
    backend: BackendName = "auto",
    every_frame: EveryFrame = False,
    spacing: Spacing = None,
    crop: CropShares = (0, 0, 1, 1),
    status_address: Annotated[
        str,
        typer.Option(
            metavar="IP", help="Where the status page listens. Beyond loopback it needs PAVECAM_STATUS_TOKEN."
        ),
    ] = "127.0.0.1",
    status_port: Annotated[int, typer.Option(metavar="PORT", help="The status page's port.")] = 8470,
) -> None:
    """Survey from a camera and a GPS receiver, until stopped."""
    from ..runtime.live.survey import LiveSurvey, check_devices

    settings = settings_from(settings_file, context)
    size = check_devices(settings)
    detector = open_detector(
        settings.model, settings.threshold, settings.backend, picture=size, crop=settings.road(size)
    )
    stop = threading.Event()
    with _stopping_on_signals(stop) as received:
        survey = LiveSurvey(settings, detector, stop, picture=size)
        say(f"Surveying into {survey.folder}. Stop with Ctrl-C.")
        with status_line() as show:
            survey.run(show)
    # A shutdown leaves no time for a day's report, and a full disk no room.
    if set(received) - {signal.SIGINT} or any(alarm.title.startswith("DISK") for alarm in survey.status.alarms):
        results.print(f"The drive is stored. For its tables and photos: pavecam report {survey.folder} --out DIR")
    else:
        report([survey.folder], survey.folder)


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
