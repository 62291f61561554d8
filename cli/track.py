from pathlib import Path
from typing import Annotated

import typer

from ..runtime.errors import InputError, require_suffix
from .console import results
from .options import CsvOut, Start, parse_time


def track(
    file: Annotated[Path, typer.Argument(help="A GPS log, a video, a folder of clips or photos, or a drive.")],
    out: CsvOut,
    start: Start = None,
) -> None:
    """Write the fixes found in any GPS file, video or folder."""
    from ..runtime.fixes import fixes_in
    from ..runtime.gps.files import reader_for
    from ..survey.tables import write_track

    require_suffix(out, ".csv")
    if out.exists() and file.exists() and out.samefile(file):
        raise InputError(f"{out} is the log itself, which would be overwritten. Give --out another name.")
    # It may be the very log that lies beside the footage.
    if out.is_file() and reader_for(out) and not _is_track(out):
        raise InputError(f"{out} is a GPS log, which would be overwritten. Give --out another name.")
    fixes = fixes_in(file, parse_time(start))
    write_track(out, fixes)
    results.print(f"{len(fixes)} fixes: {out}")


def _is_track(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(100).startswith(b"time_utc,latitude,longitude,altitude_m,speed_mps,")
