"""The paper's tests beyond the validation photos: added noise, and another data set."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..runtime.detections import Detections
from ..runtime.detector import Detector
from ..runtime.errors import InputError
from ..runtime.photos import find_photos, read_photo
from ..runtime.pictures import BgrPicture
from ..runtime.pipeline import run_pipeline
from ..runtime.preprocess import Image
from .image_level import Decisions, image_level
from .labelled import LabelledPhoto

NOISE_SHARES = (0.1, 0.2, 0.3)
NOISE_SIGMA = 25.0
_CRACK_MARGIN_PX = 3


def with_noise(bgr: Image, share: float, seed: int) -> Image:
    """Gaussian noise on that share of the pixels."""
    rng, noisy = np.random.default_rng(seed), bgr.copy()
    hit = rng.random(bgr.shape[:2]) < share
    noisy[hit] = np.clip(np.rint(bgr[hit] + rng.normal(0, NOISE_SIGMA, (np.count_nonzero(hit), 1))), 0, 255)
    return noisy


def noise_test(photos: Sequence[LabelledPhoto], detector: Detector) -> dict[float, float]:
    """The mean image-level F1 at each share of noisy pixels."""

    def analyse(index: int) -> list[Detections]:
        bgr = read_photo(photos[index].path)
        return [detector.detect(BgrPicture(with_noise(bgr, share, index))) for share in NOISE_SHARES]

    found: list[list[Detections]] = []
    run_pipeline(range(len(photos)), analyse, found.append)
    by_share = zip(NOISE_SHARES, zip(*found, strict=True), strict=True)
    return {share: image_level(photos, boxes, detector.info.classes).mean_f1 for share, boxes in by_share}


def restored(bgr: Image, mask: Image) -> Image:
    """The photo with its crack, and the crack's dark fringe, painted in the mean colour of the rest."""
    crack = cv2.dilate(mask, np.ones((2 * _CRACK_MARGIN_PX + 1,) * 2, np.uint8)) > 127
    sound = bgr.copy()
    if not crack.all():
        sound[crack] = np.rint(bgr[~crack].mean(axis=0))
    return sound


def cross_dataset_test(folder: Path, detector: Detector) -> dict[str, Decisions]:
    """Cracked or normal, on CFD's photos and a restored copy of each. Any box means cracked."""
    masks = {path.stem: path for path in find_photos([folder / "masks"])}

    def analyse(photo: Path) -> list[bool]:
        bgr = read_photo(photo)
        mask = read_photo(masks[photo.stem]) if photo.stem in masks else None
        if mask is None or mask.shape != bgr.shape:
            raise InputError(
                f"{photo} has no mask of its name and size in {folder / 'masks'}. Add one, with the crack white."
            )
        return [len(detector.detect(BgrPicture(each))) > 0 for each in (bgr, restored(bgr, mask[..., 0]))]

    answers: list[bool] = []
    run_pipeline(find_photos([folder / "images"]), analyse, answers.extend)
    said, truth = np.array(answers), np.arange(len(answers)) % 2 == 0
    return {"cracked": Decisions.of(truth, said), "normal": Decisions.of(~truth, ~said)}
