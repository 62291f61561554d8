from pathlib import Path
from typing import Annotated

import typer

from .console import results
from .options import CsvOut


def track(file: Annotated[Path, typer.Argument(help="An NMEA or GPX log.")], out: CsvOut) -> None:
    """Write the fixes found in a GPS file."""
    from ..runtime.gps.files import read_fixes
    from ..survey.tables import write_track

    fixes = read_fixes(file)
    write_track(out, fixes)
    results.print(f"{len(fixes)} fixes: {out}")
