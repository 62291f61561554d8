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
from ..runtime.preprocess import Image, network_input
from .augment import Sample, classes_after_quarter_turn, mosaic, vary
from .labelled import LabelledPhoto
from .processes import Place
from .recipe import Phase, Recipe

NO_BOX = -1
_MOSAIC_ZOOM = 0.8
_DECODED_BYTES = 3 * 2**30


class Batch(NamedTuple):
    """The source domain's pictures, then the target domain's."""

    images: Tensor
    boxes_px: Tensor  # pictures × boxes × 4
    class_ids: Tensor  # pictures × boxes, padded with NO_BOX
    source_count: int

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.images.to(device), self.boxes_px.to(device), self.class_ids.to(device), self.source_count)


class Batches(Dataset[Batch]):
    def __init__(
        self, recipe: Recipe, source: Sequence[LabelledPhoto], target: Sequence[LabelledPhoto], place: Place
    ) -> None:
        self._recipe, self._place = recipe, place
        self._decoded: dict[Path, Image] = {}
        self._room_bytes = _DECODED_BYTES if place.device.type == "cpu" else 0  # a GPU's loaders are many
        self._turned_classes = classes_after_quarter_turn(recipe.classes)
        target_count = recipe.target_batch_size if target else 0
        self._source_count = recipe.batch_size - target_count
        self._domains = ((source, self._source_count), (target, target_count))

    def __getitem__(self, step: int) -> Batch:
        phase = self._recipe.phase_at(step)
        number = step * self._place.count + self._place.rank  # each process has batches of its own
        draws = [
            (photos, draw) for photos, count in self._domains for draw in range(number * count, (number + 1) * count)
        ]

        def prepared(place: int) -> tuple[Image, Sample]:
            photos, draw = draws[place]
            rng = np.random.default_rng([self._recipe.seed, 0, number, place])
            sample = self._sample(self._draw(photos, draw), photos, phase, rng)
            return network_input(convert(sample.bgr, FROM_BGR), self._recipe.apage_patch_px or None), sample

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            images, samples = zip(*pool.map(prepared, range(len(draws))), strict=True)
        return Batch(
            torch.from_numpy(np.stack(images)),
            pad_sequence([torch.tensor(sample.boxes_px) for sample in samples], batch_first=True),
            pad_sequence(
                [torch.tensor(sample.class_ids) for sample in samples], batch_first=True, padding_value=NO_BOX
            ),
            self._source_count,
        )

    def _read(self, path: Path) -> Image:
        if (bgr := self._decoded.get(path)) is None:
            bgr = read_photo(path)
            if bgr.nbytes <= self._room_bytes:
                self._decoded[path], self._room_bytes = bgr, self._room_bytes - bgr.nbytes
        return bgr

    def _draw(self, photos: Sequence[LabelledPhoto], draw: int) -> LabelledPhoto:
        """Every photo comes once an epoch, in a new order each time."""
        epoch, place = divmod(draw, len(photos))
        return photos[int(np.random.default_rng([self._recipe.seed, 1, epoch]).permutation(len(photos))[place])]

    def _sample(self, photo: LabelledPhoto, domain: Sequence[LabelledPhoto], phase: Phase, rng: Generator) -> Sample:
        side = phase.side_px

        def view(photo: LabelledPhoto, width: int, height: int, zoom: float) -> Sample:
            zoom *= np.exp(rng.uniform(*np.log(sorted(phase.zoom))))
            sample = Sample(self._read(photo.path), photo.boxes_px, photo.class_ids)
            turned_classes = self._turned_classes if photo.top_down else None  # no other still shows a road then
            return vary(sample, (width, height), side * zoom, phase.tilt_deg, turned_classes, rng)

        if rng.random() >= phase.mosaic_share:
            return view(photo, side, side, 1.0)
        left, top = (int(side * share) for share in rng.uniform(0.3, 0.7, 2))
        photos = [photo, *(domain[index] for index in rng.integers(len(domain), size=3))]
        sizes = [(width, height) for height in (top, side - top) for width in (left, side - left)]
        return mosaic([view(tile, *size, _MOSAIC_ZOOM) for tile, size in zip(photos, sizes, strict=True)])
