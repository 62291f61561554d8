import typer

from .console import results
from .live_options import Gps, Out, SettingsFile, Source, settings_from
from .options import BackendName, CameraFile, CropShares, Model


def doctor(
    context: typer.Context,
    settings_file: SettingsFile = None,
    source: Source = None,
    gps: Gps = None,
    out: Out = None,
    camera: CameraFile = None,
    model: Model = None,
    backend: BackendName = "auto",
    crop: CropShares = (0, 0, 1, 1),
) -> None:
    """Try the camera, GPS, back end, disk and clock, and say how to mend what fails."""
    from ..runtime.live.doctor import Doctor

    failed = False
    for part, check in Doctor(settings_from(settings_file, context)).checks():
        results.print(f"{check.verdict:8} {part}: {check.finding} {check.remedy}".rstrip())
        failed |= check.verdict == "failed"
    if failed:
        raise typer.Exit(1)
