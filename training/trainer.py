"""Running a recipe from its first step, or from where it stopped, to a checkpoint."""

import dataclasses
import hashlib
import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from ..runtime.detect import detect_photos
from ..runtime.detector import Detector
from ..runtime.errors import InputError
from ..runtime.model_info import ModelInfo
from ..runtime.pipeline import usable_cores
from ..runtime.progress import Progress, silent
from .allocator import keep_freed_memory
from .batches import Batches
from .checkpoint import SHIPPED_CHECKPOINT, Checkpoint
from .datasets.reader import read_labelled
from .labelled import LabelledPhoto
from .losses import Losses
from .metrics import MAP_THRESHOLD, score
from .network import DDACDN
from .processes import Place, joined
from .recipe import DataFolder, Recipe, find_recipe, read_recipe
from .state import TrainingState
from .torch_backend import TorchBackend

log = logging.getLogger(__name__)

CHECKPOINT_NAME = "model.safetensors"
STATE_NAME = "resume.safetensors"
DEFAULT_THRESHOLD = 0.25


def train(recipe_path: Path, out: Path, data: Path | None = None, progress: Progress = silent) -> Path:
    """Train into `out`, resuming the run that it holds, and return the checkpoint's path.

    The recipe's folders lie below `data`, or else beside the recipe.
    """
    recipe_path = find_recipe(recipe_path)
    recipe = read_recipe(recipe_path)
    resuming = (out / STATE_NAME).exists()
    if not resuming and (out / CHECKPOINT_NAME).exists():
        raise InputError(f"{out} already holds a model. Choose a new --out folder.")
    source, target, validation = (
        _read_folders(folders, data or recipe_path.parent, recipe.classes)
        for folders in (recipe.source, recipe.target, recipe.validation)
    )
    _check_data(recipe_path, recipe, source + target, validation)
    keep_freed_memory()
    torch.manual_seed(recipe.seed)
    network = DDACDN(recipe.network, len(recipe.classes)) if resuming else _first_network(recipe, recipe_path.parent)

    with joined() as place:
        state, fingerprint = TrainingState(recipe, network, place), _fingerprint(recipe, source + target, place.count)
        if resuming:
            state.restore(out / STATE_NAME, fingerprint)
        photo_count = len(source + target)
        log.info(
            "Training on %d photos with %s in %s, from step %d of %d.",
            photo_count,
            str(place.device).upper(),
            "bfloat16" if state.mixed_precision else "FP32",
            state.step,
            recipe.steps,
        )
        for _ in _stretches(state, Batches(recipe, source, target, place), place, progress):
            if place.rank == 0:
                state.save(out / STATE_NAME, fingerprint)
                _checkpoint(state, photo_count, place).save(out / CHECKPOINT_NAME)
    if place.rank == 0:
        checkpoint = _checkpoint(state, photo_count, place)
        (_with_best_thresholds(checkpoint, validation) if validation else checkpoint).save(out / CHECKPOINT_NAME)
    return out / CHECKPOINT_NAME


def _stretches(state: TrainingState, batches: Batches, place: Place, progress: Progress) -> Iterator[None]:
    """Train to the recipe's end, pausing wherever a checkpoint is due."""
    recipe = state.recipe
    # On a CPU the cores are better spent on the network than on loader processes.
    workers = min(usable_cores() // torch.cuda.device_count() - 1, 12) if place.device.type == "cuda" else 0
    losses, since_s = [], time.monotonic()
    for batch in DataLoader(
        batches, batch_size=None, sampler=range(state.step, recipe.steps), num_workers=max(workers, 0)
    ):
        losses.append(torch.stack(state.learn(batch)))
        if state.step % recipe.checkpoint_every_steps == 0 or state.step == recipe.steps:
            yield
            means = zip(Losses._fields, torch.stack(losses).mean(0).tolist(), strict=True)
            speed = len(losses) * recipe.batch_size * place.count / (time.monotonic() - since_s)
            if place.rank == 0:
                log.info(
                    "Step %d: %s; %.0f images/s.",
                    state.step,
                    ", ".join(f"{name} {mean:.3f}" for name, mean in means),
                    speed,
                )
            losses, since_s = [], time.monotonic()
        progress(state.step, recipe.steps)


def _read_folders(folders: Sequence[DataFolder], root: Path, classes: Sequence[str]) -> list[LabelledPhoto]:
    return [
        dataclasses.replace(photo, top_down=folder.top_down)
        for folder in folders
        for photo in read_labelled(root / Path(folder.path).expanduser(), classes)
    ]


def _check_data(path: Path, recipe: Recipe, training: list[LabelledPhoto], validation: list[LabelledPhoto]) -> None:
    if unboxed := next((photo for photo in training + validation if not photo.boxed), None):
        raise InputError(
            f"{path}: {unboxed.path.parent} is a class folder, and training needs boxes. "
            "Give Pascal VOC, COCO or YOLO labels."
        )
    for role, photos in (("training", training), ("validation", validation)):
        if photos and not any(len(photo.class_ids) for photo in photos):
            raise InputError(
                f"{path}: the {role} photos have no box of {', '.join(recipe.classes)}. "
                "Set classes to the names in your labels."
            )
    if both := {photo.path.resolve() for photo in training} & {photo.path.resolve() for photo in validation}:
        raise InputError(
            f"{path}: {min(both)} is in both training and validation, which would flatter the scores. "
            "Use separate folders."
        )


def _fingerprint(recipe: Recipe, photos: list[LabelledPhoto], process_count: int) -> str:
    """Changes with anything that would change the trained weights, but not when the data moves."""
    digest = hashlib.sha256(
        recipe.model_dump_json(
            exclude_defaults=True, exclude={"checkpoint_every_steps", "validation", "credit"}
        ).encode()
    )
    digest.update(str(process_count).encode())
    for photo in photos:
        digest.update(bytes(Path(photo.path.name)) + photo.boxes_px.tobytes() + photo.class_ids.tobytes())
    return digest.hexdigest()


def _first_network(recipe: Recipe, recipe_folder: Path) -> DDACDN:
    if recipe.start_from in ("imagenet", "random"):
        try:
            return DDACDN(recipe.network, len(recipe.classes), pretrained=recipe.start_from == "imagenet")
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"The backbone {recipe.network.backbone} cannot be loaded: {error}. "
                "Check its timm name and the connection."
            ) from error
    path = SHIPPED_CHECKPOINT if recipe.start_from == "shipped" else recipe_folder / recipe.start_from
    start = Checkpoint.load(path)
    if start.architecture != recipe.network:
        raise InputError(
            f"{path} holds another network than the recipe's. Copy its [network] keys ({start.architecture}), "
            'or set start_from = "imagenet".'
        )
    start.network.head.change_classes(start.info.classes, recipe.classes)
    return start.network


def _checkpoint(state: TrainingState, photo_count: int, place: Place) -> Checkpoint:
    recipe = state.recipe
    info = ModelInfo(
        classes=recipe.classes,
        thresholds=(DEFAULT_THRESHOLD,) * len(recipe.classes),
        side_px=recipe.side_px,
        apage_patch_px=recipe.apage_patch_px or None,
        provenance={
            "network": f"DDACDN on {recipe.network.backbone}",
            "training": f"{state.step} steps of {recipe.batch_size * place.count} on {photo_count} photos, from "
            f"{Path(recipe.start_from).name} weights",
            "credit": recipe.credit,
        },
    )
    return Checkpoint(state.average, recipe.network, info)


def _with_best_thresholds(checkpoint: Checkpoint, validation: list[LabelledPhoto]) -> Checkpoint:
    classes = checkpoint.info.classes
    found = detect_photos([photo.path for photo in validation], Detector(TorchBackend(checkpoint), MAP_THRESHOLD))
    scores = score(validation, found, classes)
    log.info("Validation mAP50 %.3f on %d photos.", scores.map50, scores.photos)
    best = {each.name: round(each.best_f1_threshold, 3) for each in scores.classes if each.best_f1 > 0}
    thresholds = tuple(best.get(name, DEFAULT_THRESHOLD) for name in classes)
    return dataclasses.replace(checkpoint, info=checkpoint.info.model_copy(update={"thresholds": thresholds}))
