"""Adapting a checkpoint to a user's camera, with whatever labels they have."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from ..runtime.errors import InputError
from ..runtime.footage import as_photos
from ..runtime.progress import Progress, silent
from .checkpoint import SHIPPED_CHECKPOINT, Checkpoint
from .datasets.reader import has_labels, read_labelled, read_unlabelled
from .evaluation import Evaluation
from .labelled import LabelledPhoto
from .recipe import DataFolder, Optimiser, Phase, Recipe
from .torch_backend import TorchBackend
from .trainer import CHECKPOINT_NAME, STATE_NAME, Photos, check_photos, train_on

log = logging.getLogger(__name__)

RUN_NAME = "run"
DEFAULT_STEPS = 240
MAX_UNLABELLED = 1000
_PHASES = 3
_HELD_OUT_ONE_IN = 4
_MIN_HELD_OUT = 5
_BOXED_FOR_HALF_A_BATCH = 40


@dataclasses.dataclass(frozen=True)
class Adaptation:
    """`checkpoint` is the new model if it scored higher on the held-out photos, and else the old one.

    Without labels none are held out, and the measure is only a count of boxes.
    """

    checkpoint: Path
    measure: str
    before: float
    after: float
    held_out: list[LabelledPhoto]
    trained_on: list[LabelledPhoto]

    @property
    def improved(self) -> bool:
        return bool(self.held_out) and self.after > self.before


def adapt(
    inputs: Sequence[Path],
    out: Path,
    *,
    model: Path = SHIPPED_CHECKPOINT,
    held_out: Sequence[Path] = (),
    source: Sequence[Path] = (),
    top_down: bool = False,
    steps: int = DEFAULT_STEPS,
    progress: Progress = silent,
) -> Adaptation:
    """Each input is labelled photos, class folders, or footage without labels. A run in `out` resumes."""
    if (out / CHECKPOINT_NAME).exists() and not (out / RUN_NAME / STATE_NAME).exists():
        raise InputError(f"{out} already holds a model. Choose a new --out folder.")
    if steps < _PHASES:
        raise InputError(f"{steps} steps are too few. Give --steps {_PHASES} or more.")
    old = Checkpoint.load(model)
    classes = old.info.classes
    labelled = [path for path in inputs if path.exists() and has_labels(path, classes)]
    target = [photo for path in labelled for photo in read_labelled(path, classes)]
    judges = [photo for path in held_out for photo in read_labelled(path, classes)]
    of_source = [photo for path in source for photo in read_labelled(path, classes)]
    if footage := [path for path in inputs if path not in labelled]:
        target += read_unlabelled(as_photos(footage, MAX_UNLABELLED, out / "frames"))
    target = list({photo.path.resolve(): photo for photo in reversed(target)}.values())[::-1]
    if not judges:
        target, judges = hold_out(target)
    if (labelled or held_out) and len(judges) < _MIN_HELD_OUT:
        raise InputError(
            f"{', '.join(map(str, held_out or inputs))}: {len(judges)} held-out photos cannot tell whether the model "
            f"improves. Give {_MIN_HELD_OUT * _HELD_OUT_ONE_IN} photos or more, or {_MIN_HELD_OUT} with --held-out."
        )
    photos = Photos(of_source, [dataclasses.replace(photo, top_down=top_down) for photo in target], judges)
    check_photos(", ".join(map(str, inputs)), classes, photos)
    log.info("Adapting on %d photos, with %d held out.", len(target), len(judges))

    recipe, unjudged = _recipe(old, model, photos, steps), dataclasses.replace(photos, validation=[])
    new = Checkpoint.load(train_on(recipe, unjudged, out / RUN_NAME, Path(), progress))
    new = new.with_thresholds(old.info.thresholds)
    was, now = (Evaluation.of(judges or target, TorchBackend(each)) for each in (old, new))
    if judges:
        (measure, before), after = was.headline, now.headline[1]
        new = new.with_thresholds(now.best_thresholds())
    else:
        measure = "boxes a photo"
        before, after = (sum(map(len, each.found)) / len(target) for each in (was, now))
    adaptation = Adaptation(out / CHECKPOINT_NAME, measure, before, after, judges, target)
    (new if adaptation.improved else old).save(adaptation.checkpoint)
    return adaptation


def hold_out(photos: Sequence[LabelledPhoto]) -> tuple[list[LabelledPhoto], list[LabelledPhoto]]:
    """Those to train on, and the last quarter of each class among those with labels.

    The last, as a drive's neighbouring frames show the same damage, which would flatter the new model.
    """
    groups: dict[tuple[str, int], list[LabelledPhoto]] = {}
    for photo in photos:
        if photo.labels != "none":
            groups.setdefault((photo.labels, int(photo.class_ids.max(initial=-1))), []).append(photo)
    held = {
        photo.path for group in groups.values() for photo in group[len(group) - round(len(group) / _HELD_OUT_ONE_IN) :]
    }
    return [photo for photo in photos if photo.path not in held], [photo for photo in photos if photo.path in held]


def _recipe(old: Checkpoint, model: Path, photos: Photos, steps: int) -> Recipe:
    side_px = max(64, old.info.side_px // 32 * 32)
    few_boxed = sum(photo.boxed for photo in photos.target) < _BOXED_FOR_HALF_A_BATCH
    phases = tuple(
        Phase(steps=(steps + place) // _PHASES, side_px=side_px, mosaic_share=0.3, self_label=True)
        for place in range(_PHASES)
    )
    return Recipe(
        target=(DataFolder(path="."),),
        classes=old.info.classes,
        start_from=str(model.resolve()),
        credit=old.info.provenance.get("credit", ""),
        side_px=side_px,
        apage_patch_px=old.info.apage_patch_px or False,
        stretch_contrast=old.info.stretch_contrast,
        target_batch_size=2 if few_boxed else 4,
        checkpoint_every_steps=50,
        phase=phases,
        network=old.architecture,
        optimiser=Optimiser(
            learning_rate=4e-4,
            backbone_learning_rate=2e-4,
            warmup_steps=20,
            frozen_layers=old.network.backbone.first_layers(),
            frozen_statistics=not photos.source,
        ),
    )
