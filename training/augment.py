"""Random variations of a labelled photo, with its boxes and classes kept right."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..runtime.preprocess import Image, Size, resize

_FILL = (114, 114, 114)
_MIN_VISIBLE_SHARE = 0.15
_MIN_SIDE_PX = 3
_AIMED_SHARE = 0.8
_MAX_STRETCH = 1.2
_TILTED_SHARE = 0.3
_QUARTER_TURN_CLASSES = {"longitudinal_crack": "transverse_crack", "transverse_crack": "longitudinal_crack"}


@dataclass(frozen=True)
class Sample:
    bgr: Image
    boxes_px: NDArray[np.float32]
    class_ids: NDArray[np.intp]


def classes_after_quarter_turn(classes: Sequence[str]) -> NDArray[np.intp] | None:
    """What each class becomes when the road is turned by 90°, or None if that is not among them."""
    turned = [_QUARTER_TURN_CLASSES.get(name, name) for name in classes]
    return np.array([classes.index(name) for name in turned]) if set(turned) == set(classes) else None


def mirror(sample: Sample) -> Sample:
    width = sample.bgr.shape[1]
    boxes = sample.boxes_px[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0]
    return Sample(np.asarray(cv2.flip(sample.bgr, 1)), boxes.astype(np.float32), sample.class_ids)


def quarter_turn(sample: Sample, turned_classes: NDArray[np.intp]) -> Sample:
    """Turn clockwise: a crack along the road becomes one across it."""
    transposed = np.asarray(cv2.transpose(sample.bgr), np.uint8)
    return mirror(Sample(transposed, sample.boxes_px[:, [1, 0, 3, 2]], turned_classes[sample.class_ids]))


def tilt(sample: Sample, angle_deg: float) -> Sample:
    """Turn by a few degrees, which changes no class.

    Each box follows the ellipse inside it: following its corners would only ever make it grow.
    """
    height, width = sample.bgr.shape[:2]
    turn = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), angle_deg, 1.0), np.float64)
    centres = (sample.boxes_px[:, :2] + sample.boxes_px[:, 2:]) / 2 @ turn[:, :2].T + turn[:, 2]
    reaches = np.sqrt(np.square((sample.boxes_px[:, 2:] - sample.boxes_px[:, :2]) / 2) @ np.square(turn[:, :2]).T)
    bgr = np.asarray(cv2.warpAffine(sample.bgr, turn, (width, height), borderValue=_FILL), np.uint8)
    return _with_visible_boxes(bgr, np.hstack([centres - reaches, centres + reaches]), sample.class_ids)


def stretch_to(sample: Sample, size: Size) -> Sample:
    boxes = sample.boxes_px * np.tile(np.divide(size, sample.bgr.shape[1::-1]), 2)
    return Sample(resize(sample.bgr, size), boxes.astype(np.float32), sample.class_ids)


def window(sample: Sample, size: Size, side_px: float, rng: Generator) -> Sample:
    """Scale the photo to the area of a `side_px` square and cut out `size`, mostly around damage."""
    height, width = sample.bgr.shape[:2]
    stretch = _MAX_STRETCH ** (rng.uniform(-0.5, 0.5) * np.array([1, -1]))
    scaled = np.maximum(1, np.rint(np.array([width, height]) * stretch * side_px / math.sqrt(width * height)))
    boxes = sample.boxes_px * np.tile(scaled / (width, height), 2)
    slack = scaled - size
    corner = rng.random(2) * slack
    if len(boxes) and rng.random() < _AIMED_SHARE:
        aim = boxes[rng.integers(len(boxes))].reshape(2, 2).mean(axis=0)
        aimed = np.clip(aim - rng.uniform(0.15, 0.85, 2) * size, 0, np.maximum(slack, 0))
        corner = np.where(slack > 0, aimed, corner)
    corner = np.rint(corner)
    shift = np.column_stack([np.eye(2), -corner])
    picture = resize(sample.bgr, (int(scaled[0]), int(scaled[1])))
    bgr = cv2.warpAffine(picture, shift, size, flags=cv2.INTER_NEAREST, borderValue=_FILL)
    return _with_visible_boxes(np.asarray(bgr), boxes - np.tile(corner, 2), sample.class_ids)


def _with_visible_boxes(bgr: Image, boxes: NDArray[np.float64], class_ids: NDArray[np.intp]) -> Sample:
    visible = np.clip(boxes, 0, np.tile(bgr.shape[1::-1], 2))
    sides, whole_sides = visible[:, 2:] - visible[:, :2], boxes[:, 2:] - boxes[:, :2]
    kept = (sides.min(axis=1) >= _MIN_SIDE_PX) & (sides.prod(axis=1) >= _MIN_VISIBLE_SHARE * whole_sides.prod(axis=1))
    return Sample(bgr, visible[kept].astype(np.float32), class_ids[kept])


def sharpen_or_blur(bgr: Image, rng: Generator) -> Image:
    amount = rng.uniform(-0.8, 0.8)
    return np.asarray(cv2.addWeighted(bgr, 1 + amount, cv2.GaussianBlur(bgr, (5, 5), 1.0), -amount, 0))


def scale_channels(bgr: Image, rng: Generator) -> Image:
    saturation = rng.uniform(0, 1.5)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    return np.asarray(cv2.transform(bgr, rng.uniform(0.92, 1.08, (3, 1)) * mixing))


def add_noise(bgr: Image, rng: Generator) -> Image:
    noise = rng.standard_normal((*bgr.shape[:2], 1), np.float32) * np.float32(rng.uniform(1, 6))
    return np.clip(bgr + noise + 0.5, 0, 255).astype(np.uint8)


def change_contrast(bgr: Image, rng: Generator) -> Image:
    levels = (np.arange(256) - 128) * rng.uniform(0.7, 1.3) + 128 * rng.uniform(0.7, 1.3)
    return np.asarray(cv2.LUT(bgr, np.clip(levels, 0, 255).astype(np.uint8)))


_TONE_CHANGES: tuple[tuple[Callable[[Image, Generator], Image], float], ...] = (
    (sharpen_or_blur, 0.3),
    (scale_channels, 0.6),
    (change_contrast, 0.7),
    (add_noise, 0.15),
)


def vary(
    sample: Sample,
    size: Size,
    side_px: float | None,
    tilt_deg: float,
    turned_classes: NDArray[np.intp] | None,
    rng: Generator,
) -> Sample:
    """One random view, of the whole photo if `side_px` is None.

    It is turned by quarters only if `turned_classes` says what becomes of the classes.
    """
    if rng.random() < 0.5:
        sample = mirror(sample)
    if turned_classes is not None:
        for _ in range(rng.integers(4)):
            sample = quarter_turn(sample, turned_classes)
    if tilt_deg and rng.random() < _TILTED_SHARE:
        sample = tilt(sample, rng.uniform(-tilt_deg, tilt_deg))
    sample = stretch_to(sample, size) if side_px is None else window(sample, size, side_px, rng)
    bgr = sample.bgr
    for change, chance in _TONE_CHANGES:
        if rng.random() < chance:
            bgr = change(bgr, rng)
    return Sample(bgr, sample.boxes_px, sample.class_ids)


def mosaic(tiles: Sequence[Sample]) -> Sample:
    """Join four tiles: top left, top right, bottom left, bottom right."""
    top, left = tiles[0].bgr.shape[:2]
    corners = np.array([(0, 0), (left, 0), (0, top), (left, top)], np.float32)
    return Sample(
        np.vstack([np.hstack([tile.bgr for tile in row]) for row in (tiles[:2], tiles[2:])]),
        np.concatenate([tile.boxes_px + np.tile(corner, 2) for tile, corner in zip(tiles, corners, strict=True)]),
        np.concatenate([tile.class_ids for tile in tiles]),
    )
