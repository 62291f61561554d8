from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results
from .options import BackendName


def evaluate(
    folders: Annotated[list[Path], typer.Argument(help="Folders of photos with Pascal VOC files.")],
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An exported model or a checkpoint.", show_default="the shipped model"),
    ] = None,
    backend: BackendName = "auto",
) -> None:
    """Give a model's COCO mAP on labelled photos, for each folder and for all together."""
    from ..training.evaluation import POOLED
    from ..training.evaluation import evaluate as score_model

    with progress_bar("Evaluating") as progress:
        by_folder = score_model(folders, model, backend, progress)
    if len(by_folder) == 2:
        del by_folder[POOLED]
    for name, scores in by_folder.items():
        results.print(f"{name}: {scores.photos} photos, mAP50 {scores.map50:.3f}, mAP50-95 {scores.map50_95:.3f}")
        for each in scores.classes:
            results.print(
                f"  {each.name:20} {each.true_boxes:6} boxes  AP50 {each.ap50:.3f}  AP50-95 {each.ap50_95:.3f}"
            )
