from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..runtime.errors import InputError
from .console import progress_bar, results, say
from .options import BackendName, model_file

if TYPE_CHECKING:
    from ..training.evaluation import Evaluation
    from ..training.image_level import Decisions


def evaluate(
    folders: Annotated[list[Path], typer.Argument(help="Labelled photos: Pascal VOC, COCO, YOLO or class folders.")],
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="An exported model, a checkpoint, or faster-rcnn.",
            callback=model_file,
            show_default="the shipped model",
        ),
    ] = None,
    backend: BackendName = "auto",
    figures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Draw the curves, the confusion matrix and the worst errors here."),
    ] = None,
    noise: Annotated[bool, typer.Option("--noise", help="Also score with 10, 20 and 30% of the pixels noisy.")] = False,
    cfd: Annotated[Path | None, typer.Option(metavar="DIR", help="Also test on CFD's images/ and masks/.")] = None,
    tuned: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the model with the thresholds that suit these photos.")
    ] = None,
    sound_boxes: Annotated[
        float | None,
        typer.Option(
            metavar="N", min=0, help="For --tuned: the most boxes for each photo without damage, such as 0.05."
        ),
    ] = None,
) -> None:
    """Give a model's COCO mAP, image-level scores and confusion matrix, for each data set and for all together."""
    from ..runtime.detector import Detector
    from ..runtime.model_info import SHIPPED_GPU_MODEL, SHIPPED_MODEL
    from ..training import evaluation, robustness

    if sound_boxes is not None and tuned is None:
        raise InputError("--sound-boxes limits the thresholds that --tuned picks. Give --tuned FILE too.")
    opened = evaluation.open_model(model, backend)
    say(f"Evaluating with {opened.device}.")
    with progress_bar("Evaluating") as progress:
        by_folder = evaluation.evaluate(folders, opened, progress)
    pooled = by_folder[evaluation.POOLED]
    for name, each in list(by_folder.items())[: 1 if len(by_folder) == 2 else None]:
        _print(name, each)
    _print_classification(pooled)
    if tuned:
        thresholds = pooled.best_thresholds(sound_boxes)
        shipped = SHIPPED_GPU_MODEL if opened.info.precision == "fp16" else SHIPPED_MODEL
        evaluation.save_with_thresholds(model or shipped, thresholds, tuned)
        named = ", ".join(f"{name} {value:g}" for name, value in zip(opened.info.classes, thresholds, strict=True))
        _print(f"{tuned}, with the thresholds {named}", pooled.with_thresholds(thresholds))
    with progress_bar("Testing"):
        if noise:
            for share, f1 in robustness.noise_test(pooled.photos, Detector(opened)).items():
                results.print(f"With {share:.0%} of the pixels noisy: mean image-level F1 {f1:.3f}")
        if cfd:
            results.print(f"{cfd}, with a restored copy of each photo:")
            for name, decisions in robustness.cross_dataset_test(cfd, Detector(opened)).items():
                results.print(f"  {name:20} {_decisions(decisions)}")
        if figures:
            evaluation.draw_figures(pooled, opened, figures)
            results.print(f"Figures: {figures}")


def _decisions(each: "Decisions") -> str:
    ratios = f"P {each.precision:.3f}  R {each.recall:.3f}  F1 {each.f1:.3f}  accuracy {each.accuracy:.3f}"
    return f"{each.positives:5} photos  {ratios}"


def _print(name: str, evaluation: "Evaluation") -> None:
    boxes, images = evaluation.boxes, evaluation.images
    results.print(f"{name}: {len(evaluation.photos)} photos")
    if boxes:
        results.print(f"  mAP50 {boxes.map50:.3f}, mAP50-95 {boxes.map50_95:.3f}")
        for each in boxes.classes:
            results.print(
                f"    {each.name:20} {each.true_boxes:5} boxes   AP50 {each.ap50:.3f}  AP50-95 {each.ap50_95:.3f}"
            )
    if shown := {class_name: each for class_name, each in images.classes.items() if each.positives}:
        results.print(f"  Mean image-level F1 {images.mean_f1:.3f}")
        for class_name, decisions in shown.items():
            results.print(f"    {class_name:20} {_decisions(decisions)}")
    if images.sound_photos:
        results.print(
            f"  {images.boxes_on_sound_photos} boxes on the {images.sound_photos} photos without labelled damage"
        )


def _print_classification(evaluation: "Evaluation") -> None:
    confusion = evaluation.confusion
    results.print(
        f"  One class a photo: accuracy {confusion.accuracy:.3f}. Labels go down, the model's answers across."
    )
    results.print(" " * 28 + "".join(f"{number:6}" for number in range(1, len(confusion.names) + 1)))
    for number, (name, counts) in enumerate(zip(confusion.names, confusion.counts.tolist(), strict=True), 1):
        results.print(f"    {number:<3} {name:20}" + "".join(f"{count:6}" for count in counts))
    if evaluation.roc_curves:
        areas = ", ".join(f"{name} {curve.area:.3f}" for name, curve in evaluation.roc_curves.items())
        results.print(f"  Area under the ROC curve: {areas}")
