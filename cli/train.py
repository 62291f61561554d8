from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results


def train(
    recipe: Annotated[
        Path,
        typer.Argument(help="A recipe's TOML file, or the name of a packaged one, such as fine-tune or faster-rcnn."),
    ],
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the recipe's data folders lie.", show_default="beside the recipe"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder. A run that is there resumes.", show_default="runs/RECIPE"),
    ] = None,
) -> None:
    """Train a detector on labelled photos, on a GPU when there is one."""
    from ..training.trainer import train as run_recipe

    with progress_bar("Training") as progress:
        checkpoint = run_recipe(recipe, out or Path("runs") / recipe.stem, data, progress)
    results.print(f"Checkpoint: {checkpoint}")
