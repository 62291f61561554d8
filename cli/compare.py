from pathlib import Path
from typing import Annotated

import typer

from .console import results


def compare(
    old: Annotated[Path, typer.Argument(help="The earlier survey's folder.")],
    new: Annotated[Path, typer.Argument(help="The later survey's folder.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for changes.csv and its GeoJSON.", show_default="NEW")
    ] = None,
) -> None:
    """List the defects that are new, grown, unchanged or gone since an earlier survey."""
    from ..survey.compare import CHANGES, CHANGES_CSV
    from ..survey.compare import compare as write_changes

    folder = out or (new.parent if new.is_file() else new)
    counts = write_changes(old, new, folder)
    results.print(f"{counts.total()} defects: {folder / CHANGES_CSV}")
    for change in CHANGES:
        results.print(f"{counts[change]:8} {change}")
