from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results, say

CheckpointFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A .safetensors checkpoint.", show_default="the shipped one")
]


def adapt(
    inputs: Annotated[
        list[Path], typer.Argument(help="Photos with boxes, class folders, or unlabelled photos, videos and drives.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model. A run that is there resumes.")],
    model: CheckpointFile = None,
    held_out: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Labelled photos that judge the result.", show_default="a quarter of INPUTS"),
    ] = None,
    source: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Boxed photos from other cameras, such as RDD, to train beside yours."),
    ] = None,
    top_down: Annotated[bool, typer.Option("--top-down", help="The camera looks straight down.")] = False,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Training steps.", show_default="240")] = None,
) -> None:
    """Adapt the detector to your camera and roads, and keep the old one if that is better."""
    from ..export.calibrated import export_calibrated
    from ..training import adaptation
    from ..training.checkpoint import SHIPPED_CHECKPOINT

    with progress_bar("Adapting") as progress:
        result = adaptation.adapt(
            inputs,
            out,
            model=model or SHIPPED_CHECKPOINT,
            held_out=held_out or (),
            source=source or (),
            top_down=top_down,
            steps=adaptation.DEFAULT_STEPS if steps is None else steps,
            progress=progress,
        )
    if not result.held_out:
        results.print(f"The old model finds {result.before:.2f} boxes a photo, and the new one {result.after:.2f}.")
        say(
            "Without labels nothing shows which is right, and a model that teaches itself can get worse. Label some "
            "frames from pavecam pick, and give this command again with --held-out; it will not train again."
        )
    else:
        results.print(
            f"On {len(result.held_out)} held-out photos, {result.measure} was {result.before:.3f} before "
            f"and is {result.after:.3f} after."
        )
    results.print(f"{'The adapted' if result.improved else 'The old'} model is kept: {result.checkpoint}")
    with progress_bar("Exporting"):
        photos = [photo.path for photo in result.trained_on + result.held_out]
        models = export_calibrated(result.checkpoint, photos, is_shipped=not (model or result.improved))
    for device, path in models.items():
        results.print(f"For --model on a {device}: {path}")


def pick(
    inputs: Annotated[
        list[Path], typer.Argument(help="Photos, videos, drives from live --record, or folders of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the frames.")],
    count: Annotated[int, typer.Option(metavar="N", help="How many frames to pick.")] = 100,
    model: CheckpointFile = None,
) -> None:
    """Pick the frames that are most worth labelling."""
    from ..training import picking
    from ..training.checkpoint import SHIPPED_CHECKPOINT

    with progress_bar("Picking") as progress:
        picked = picking.pick(inputs, out, count, model or SHIPPED_CHECKPOINT, progress)
    results.print(f"{len(picked)} frames, the most useful first: {out}")
