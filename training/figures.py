"""Pictures that show how a model does and where it fails."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from ..runtime.detections import Detections, iou
from ..runtime.files import replacing
from ..runtime.photos import read_photo
from .classification import Confusion, RocCurve
from .labelled import LabelledPhoto
from .metrics import Scores

_WORST_ROWS, _WORST_COLUMNS = 3, 4
_TRUE, _FOUND = "#009e73", "#e69f00"


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, dpi=100)


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # Matplotlib reads what lies between two as a formula


def draw_precision_recall(scores: Scores, path: Path) -> None:
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots()
    curves = [axes.plot(np.linspace(0, 1, len(each.precisions)), each.precisions)[0] for each in scores.classes]
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02), title=f"IoU 0.5, {scores.photos} photos")
    axes.legend(
        curves, [_plain(f"{each.name}: AP {each.ap50:.2f}, {each.true_boxes} boxes") for each in scores.classes]
    )
    _save(figure, path)


def draw_roc(curves: Mapping[str, RocCurve], path: Path) -> None:
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), color="grey", linestyle=":")
    lines = [axes.plot(each.false_positive_rates, each.true_positive_rates)[0] for each in curves.values()]
    axes.set(
        xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1.02), title="Whole photos"
    )
    axes.legend(lines, [_plain(f"{name}: area {each.area:.2f}") for name, each in curves.items()], loc="lower right")
    _save(figure, path)


def draw_confusion(confusion: Confusion, path: Path) -> None:
    names = [_plain(name) for name in confusion.names]
    figure = Figure((3 + 0.7 * len(names),) * 2, layout="constrained")
    axes = figure.subplots()
    shares = confusion.counts / np.maximum(confusion.counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(confusion.counts):
        axes.text(
            column, row, str(count), ha="center", va="center", color="white" if shares[row, column] > 0.5 else "black"
        )
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="The model's class", ylabel="Labelled class", title=f"Accuracy {confusion.accuracy:.2f}")
    _save(figure, path)


def error_count(photo: LabelledPhoto, found: Detections) -> int:
    """True boxes that were missed, and found ones that match none. Without boxes, wrong classes."""
    if not photo.boxed:
        return len(set(photo.class_ids.tolist()) ^ set(found.class_ids.tolist()))
    matches = (iou(photo.boxes_px, found.boxes_px) >= 0.5) & (photo.class_ids[:, None] == found.class_ids)
    return int(np.count_nonzero(~matches.any(axis=0)) + np.count_nonzero(~matches.any(axis=1)))


def draw_worst_errors(
    photos: Sequence[LabelledPhoto], found: Sequence[Detections], classes: Sequence[str], path: Path
) -> None:
    wrong = sorted(
        (pair for pair in zip(photos, found, strict=True) if error_count(*pair)), key=lambda pair: -error_count(*pair)
    )
    figure = Figure((4 * _WORST_COLUMNS, 4 * _WORST_ROWS), layout="constrained")
    figure.suptitle("The photos with the most errors: labels in green, detections in orange")
    for place, (photo, detections) in enumerate(wrong[: _WORST_ROWS * _WORST_COLUMNS], start=1):
        axes = figure.add_subplot(_WORST_ROWS, _WORST_COLUMNS, place)
        _show(axes, read_photo(photo.path)[..., ::-1], f"{photo.path.name}: {error_count(photo, detections)} errors")
        for boxes, colour in ((photo, _TRUE), (detections, _FOUND)):
            for (x1, y1, x2, y2), class_id in zip(boxes.boxes_px.tolist(), boxes.class_ids, strict=False):
                axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour, linewidth=1.5))
                axes.text(
                    x1,
                    y1,
                    _plain(classes[class_id]),
                    fontsize=8,
                    va="bottom",
                    clip_on=True,
                    bbox={"color": colour, "pad": 1},
                )
    _save(figure, path)


def draw_features(photo: Path, strengths: Sequence[NDArray[np.float32]], path: Path) -> None:
    """`strengths` is a map for each of the backbone's scales, the finest first."""
    figure = Figure((4 * (1 + len(strengths)), 4.3), layout="constrained")
    figure.suptitle("The backbone's features: brighter cells lie farther from the picture's mean")
    first, *others = figure.subplots(1, 1 + len(strengths))
    _show(first, read_photo(photo)[..., ::-1], photo.name)
    for axes, strength in zip(others, strengths, strict=True):
        _show(axes, strength, f"{strength.shape[1]}×{strength.shape[0]} cells")
    _save(figure, path)


def _show(axes: Axes, picture: NDArray[Any], title: str) -> None:
    axes.imshow(picture, cmap="magma")
    axes.set_title(_plain(title), fontsize=9)
    axes.set_axis_off()
