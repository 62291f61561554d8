import typer

from .console import results
from .live import Backend, Gps, Out, SettingsFile, Source, settings_from
from .options import Model


def doctor(
    settings_file: SettingsFile = None,
    source: Source = None,
    gps: Gps = None,
    out: Out = None,
    model: Model = None,
    backend: Backend = None,
) -> None:
    """Try the camera, GPS, back end, disk and clock, and say how to mend what fails."""
    from ..runtime.live.doctor import Doctor

    settings = settings_from(settings_file, source=source, gps=gps, out=out, model=model, backend=backend)
    failed = False
    for part, check in Doctor(settings).checks():
        results.print(f"{check.verdict:8} {part}: {check.finding} {check.remedy}".rstrip())
        failed |= check.verdict == "failed"
    if failed:
        raise typer.Exit(1)
