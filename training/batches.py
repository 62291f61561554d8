"""Training batches. Each is a function of the seed and its step, so a run resumes exactly."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from ..runtime.colours import FROM_BGR, convert
from ..runtime.photos import read_photo
from ..runtime.preprocess import Image
from .augment import Sample, classes_after_quarter_turn, mosaic, vary
from .labelled import LabelledPhoto
from .processes import Place
from .recipe import Phase, Recipe
from .sampling import Draws

NO_BOX = -1
_MOSAIC_ZOOM = 0.8
_DECODED_BYTES = 3 * 2**30


class Batch(NamedTuple):
    """The source domain's pictures, then the target domain's."""

    images: Tensor
    boxes_px: Tensor  # pictures × boxes × 4
    class_ids: Tensor  # pictures × boxes, padded with NO_BOX
    boxed: Tensor  # for each picture, whether the boxes say where its damage lies
    image_labelled: Tensor  # for each picture, whether it is whole and an image-level label gave its classes
    source_count: int

    def to(self, device: torch.device) -> "Batch":
        return Batch._make(part.to(device) if isinstance(part, Tensor) else part for part in self)


def classes_shown(class_ids: Tensor, class_count: int) -> Tensor:
    """For each picture and class, whether any of the picture's `class_ids` is that class."""
    return (class_ids[..., None] == torch.arange(class_count, device=class_ids.device)).any(dim=1)


class Batches(Dataset[Batch]):
    def __init__(
        self, recipe: Recipe, source: Sequence[LabelledPhoto], target: Sequence[LabelledPhoto], place: Place
    ) -> None:
        self._recipe, self._place, self._info = recipe, place, recipe.model_info({})
        self._decoded: dict[Path, Image] = {}
        self._room_bytes = _DECODED_BYTES if place.device.type == "cpu" else 0  # a GPU's loaders are many
        self._turned_classes = classes_after_quarter_turn(recipe.classes)
        self._source, self._boxed = Draws(source, recipe.seed), [photo for photo in target if photo.boxed]
        self.unboxed = [photo for photo in target if not photo.boxed]
        self._counts = recipe.batch_parts(bool(source), bool(self._boxed), bool(self.unboxed))
        self.use_self_labels(None)

    def use_self_labels(self, labelled: Sequence[LabelledPhoto] | None) -> None:
        """Show `labelled`, which has the model's own boxes, in place of `unboxed`."""
        recipe, self._self_labelled = self._recipe, labelled is not None
        target = (
            Draws(photos, recipe.seed, recipe.target_by_class) for photos in (self._boxed, labelled or self.unboxed)
        )
        self._draws = (self._source, *target)
        self._target_tiles = [*self._boxed, *(labelled or ())]

    def __getitem__(self, step: int) -> Batch:
        phase = self._recipe.phase_at(step)
        number = step * self._place.count + self._place.rank  # each process has batches of its own
        photos = [
            draws[draw]
            for draws, count in zip(self._draws, self._counts, strict=True)
            for draw in range(number * count, (number + 1) * count)
        ]

        def prepared(place: int) -> tuple[Image, Sample]:
            rng, of_source = np.random.default_rng([self._recipe.seed, 0, number, place]), place < self._counts[0]
            sample = self._sample(photos[place], self._source.photos if of_source else self._target_tiles, phase, rng)
            ycrcb = convert(sample.bgr, FROM_BGR)
            return ycrcb if of_source and not self._recipe.apage_on_source else self.enhance(ycrcb), sample

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            images, samples = zip(*pool.map(prepared, range(len(photos))), strict=True)
        class_ids = [torch.tensor(sample.class_ids) for sample in samples]
        return Batch(
            torch.from_numpy(np.stack(images)),
            pad_sequence([torch.tensor(sample.boxes_px) for sample in samples], batch_first=True),
            pad_sequence(class_ids, batch_first=True, padding_value=NO_BOX),
            torch.tensor([self._has_boxes(photo) for photo in photos]),
            torch.tensor([photo.labels == "classes" for photo in photos]),
            self._counts[0],
        )

    def enhance(self, ycrcb: Image) -> Image:
        return self._info.enhance(ycrcb)

    def _has_boxes(self, photo: LabelledPhoto) -> bool:
        known_sound = photo.labels == "classes" and not len(photo.class_ids)
        return photo.boxed or known_sound or self._self_labelled

    def _read(self, photo: LabelledPhoto) -> Sample:
        if (bgr := self._decoded.get(photo.path)) is None:
            bgr = read_photo(photo.path)
            if bgr.nbytes <= self._room_bytes:
                self._decoded[photo.path], self._room_bytes = bgr, self._room_bytes - bgr.nbytes
        if self._has_boxes(photo):
            return Sample(bgr, photo.boxes_px, photo.class_ids)
        # As boxes around the whole photo, its classes follow it through every turn.
        whole = np.array([0, 0, *bgr.shape[1::-1]], np.float32)
        return Sample(bgr, np.tile(whole, (len(photo.class_ids), 1)), photo.class_ids)

    def _sample(self, photo: LabelledPhoto, tiles: Sequence[LabelledPhoto], phase: Phase, rng: Generator) -> Sample:
        width, height = phase.size_px

        def view(photo: LabelledPhoto, size: tuple[int, int], zoom: float | None) -> Sample:
            zoom = zoom and zoom * np.exp(rng.uniform(*np.log(sorted(phase.zoom))))
            turned_classes = self._turned_classes if photo.top_down else None  # no other still shows a road then
            side_px = zoom and zoom * np.sqrt(width * height)
            return vary(self._read(photo), size, side_px, phase.tilt_deg, turned_classes, rng)

        if photo.labels == "classes":  # a part of it might not show what its label says
            return view(photo, phase.size_px, None)
        if not self._has_boxes(photo) or rng.random() >= phase.mosaic_share:
            return view(photo, phase.size_px, 1.0)
        left, top = (int(side * share) for side, share in zip(phase.size_px, rng.uniform(0.3, 0.7, 2), strict=True))
        photos = [photo, *(tiles[index] for index in rng.integers(len(tiles), size=3))]
        sizes = [(across, down) for down in (top, height - top) for across in (left, width - left)]
        return mosaic([view(tile, size, _MOSAIC_ZOOM) for tile, size in zip(photos, sizes, strict=True)])
