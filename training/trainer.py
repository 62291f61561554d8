"""Running a recipe from its first step, or from where it stopped, to a checkpoint."""

import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from ..runtime.errors import InputError
from ..runtime.progress import Progress, silent
from .allocator import keep_freed_memory
from .batches import Batches
from .checkpoint import SHIPPED_CHECKPOINT, Checkpoint
from .classification import best_no_damage_shift
from .datasets.reader import read_labelled, read_unlabelled
from .evaluation import Evaluation
from .faster_rcnn import FasterRcnn
from .labelled import LabelledPhoto
from .layers import Network
from .loop import stretches
from .processes import Place, joined
from .recipe import DataFolder, Recipe, find_recipe, read_recipe
from .sampling import split
from .state import TrainingState
from .torch_backend import TorchBackend

log = logging.getLogger(__name__)

CHECKPOINT_NAME = "model.safetensors"
STATE_NAME = "resume.safetensors"


@dataclasses.dataclass(frozen=True)
class Photos:
    source: list[LabelledPhoto]
    target: list[LabelledPhoto]
    validation: list[LabelledPhoto]
    test: list[LabelledPhoto] = dataclasses.field(default_factory=list)  # only scored, at the end


def train(recipe_path: Path, out: Path, data: Path | None = None, progress: Progress = silent) -> Path:
    """Train into `out`, resuming the run that it holds, and return the checkpoint's path.

    The recipe's folders lie below `data`, or else beside the recipe.
    """
    home = recipe_path.parent  # for a packaged recipe's name, the current folder
    recipe_path = find_recipe(recipe_path)
    recipe = read_recipe(recipe_path)
    if (out / CHECKPOINT_NAME).exists() and not (out / STATE_NAME).exists():
        raise InputError(f"{out} already holds a model. Choose a new --out folder.")
    photos = Photos(
        *(
            read_folders(folders, data or home, recipe.classes)
            for folders in (recipe.source, recipe.target, recipe.validation)
        )
    )
    source, validation, test = parts = split(photos.source, recipe.split, recipe.seed)
    if photos.source and any(share and not part for share, part in zip(recipe.split, parts, strict=True)):
        raise InputError(
            f"{recipe_path}: split leaves a part without any of the {len(photos.source)} photos. "
            "Give more photos, or that part a larger share."
        )
    photos = Photos(source, photos.target, photos.validation + validation, test)
    check_photos(str(recipe_path), recipe.classes, photos)
    return train_on(recipe, photos, out, home, progress)


def train_on(recipe: Recipe, photos: Photos, out: Path, recipe_folder: Path, progress: Progress = silent) -> Path:
    """`photos` stand in for the recipe's folders."""
    keep_freed_memory()
    torch.manual_seed(recipe.seed)
    resuming, training = (out / STATE_NAME).exists(), photos.source + photos.target
    network = recipe.network.build(len(recipe.classes)) if resuming else _first_network(recipe, recipe_folder)
    with joined() as place:
        recipe = recipe.in_steps(len(training), place.count)
        state, fingerprint = TrainingState(recipe, network, place), _fingerprint(recipe, training, place.count)
        batches = Batches(recipe, photos.source, photos.target, place)
        if resuming:
            state.restore(out / STATE_NAME, fingerprint)
        log.info(
            "Training on %d photos with %s in %s, from step %d of %d.",
            len(training),
            str(place.device).upper(),
            "bfloat16" if state.mixed_precision else "FP32",
            state.step,
            recipe.steps,
        )
        for _ in stretches(state, batches, place, progress):
            if place.rank == 0:
                state.save(out / STATE_NAME, fingerprint)
                _checkpoint(state, len(training), place).save(out / CHECKPOINT_NAME)
    if place.rank == 0:
        checkpoint = _checkpoint(state, len(training), place)
        if photos.validation:
            checkpoint = _with_best_thresholds(checkpoint, photos.validation)
        checkpoint.save(out / CHECKPOINT_NAME)
        if photos.test:
            scores = Evaluation.of(photos.test, TorchBackend(checkpoint))
            log.info(
                "Test %s %.3f and mean image-level F1 %.3f on %d photos.",
                *scores.headline,
                scores.images.mean_f1,
                len(photos.test),
            )
    return out / CHECKPOINT_NAME


def read_folders(folders: Sequence[DataFolder], root: Path, classes: Sequence[str]) -> list[LabelledPhoto]:
    def read(folder: DataFolder) -> list[LabelledPhoto]:
        path = root / Path(folder.path).expanduser()
        return read_labelled(path, classes, folder.rename) if folder.labelled else read_unlabelled([path])

    return [dataclasses.replace(photo, top_down=folder.top_down) for folder in folders for photo in read(folder)]


def check_photos(origin: str, classes: Sequence[str], photos: Photos) -> None:
    if unboxed := next((photo for photo in photos.source if not photo.boxed), None):
        raise InputError(
            f"{origin}: {unboxed.path.parent} is a class folder, and the source needs boxes. "
            "List it under target, or give Pascal VOC, COCO or YOLO labels."
        )
    training = photos.source + photos.target
    trained_on = {photo.path.resolve() for photo in training}
    for role, each in (("training", training), ("validation", photos.validation), ("test", photos.test)):
        if any(photo.labels != "none" for photo in each) and not any(len(photo.class_ids) for photo in each):
            raise InputError(
                f"{origin}: the {role} photos have no box of {', '.join(classes)}. "
                "Use these names in the labels, or a recipe whose classes are yours."
            )
        if role != "training" and (both := trained_on & {photo.path.resolve() for photo in each}):
            raise InputError(
                f"{origin}: {min(both)} is in both training and {role}, which would flatter the scores. "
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


def _first_network(recipe: Recipe, recipe_folder: Path) -> Network:
    if recipe.start_from in ("imagenet", "random"):
        try:
            return recipe.network.build(len(recipe.classes), pretrained=recipe.start_from == "imagenet")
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
    start.network.change_classes(start.info.classes, recipe.classes)
    return start.network


def _checkpoint(state: TrainingState, photo_count: int, place: Place) -> Checkpoint:
    recipe = state.recipe
    provenance = {
        "network": f"{type(state.network).__name__} on {recipe.network.backbone}",
        "training": f"{state.step} steps of {recipe.batch_size * place.count} on {photo_count} photos, from "
        f"{Path(recipe.start_from).name} weights",
        "credit": recipe.credit,
    }
    return Checkpoint(state.average, recipe.network, recipe.model_info(provenance))


def _with_best_thresholds(checkpoint: Checkpoint, validation: list[LabelledPhoto]) -> Checkpoint:
    evaluation = Evaluation.of(validation, TorchBackend(checkpoint))
    log.info("Validation %s %.3f on %d photos.", *evaluation.headline, len(validation))
    if isinstance(checkpoint.network, FasterRcnn):
        checkpoint.network.favour_no_damage(best_no_damage_shift(validation, evaluation.candidates))
    return checkpoint.with_thresholds(evaluation.best_thresholds())
