"""Boxes around cracks without a model: figure 1's chain of filters, then the steps that the paper does by hand."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from ...runtime.contrast import stretch_contrast
from ...runtime.detections import MAX_BOXES, Detections
from ...runtime.pictures import WHOLE, Crop, Picture, Region
from ...runtime.preprocess import Image, resize
from ..labelled import RDD_CLASSES
from .filters import sharpen, wiener

CLASSES = tuple(RDD_CLASSES.values())
_LONGITUDINAL, _TRANSVERSE, _ALLIGATOR = range(3)

_MAX_PIXELS = 512 * 512
_CANNY_SIGMA_PX = 0.8
_LEAST_GRADIENT = 4.0
_EDGE_REACH_PX = 4  # to the middle of a wide crack
_TEXTURE_WINDOW_PX = (81, 81)
_DARK_DEVIATIONS = 1.3
# Lines are traced on cells of 2×2 pixels, at an eighth of the cost.
_BACKGROUND_CELLS = 15
_LINE_CELLS, _LINE_DIRECTIONS = 17, 12
_WEAK_ABOVE_TYPICAL, _STRONG_ABOVE_WEAK = 0.25, 0.15
_WEAK_SUPPORT_RANGE = (0.5, 0.65)  # capped, as in a photo full of cracks the typical cell is a crack
_LEAST_CRACK_CELLS = 35
_MARGIN_CELLS = 1
_CUT_SAVES_SHARE = 0.04  # of the picture
_NESTED_SHARE = 0.8
_MESH_SIDE_CELLS, _MESH_FILL = 45, 0.3


def propose_boxes(picture: Picture, crop: Crop = WHOLE) -> Detections:
    """Classes are guessed from shape. A confidence is how unbroken the lines are, and no probability."""
    region = crop.region(picture.size)
    support = line_support(dark_edges(working_grey(picture, region)))
    # Coarse or blurred texture lines up by chance, so a crack must stand out from the typical cell.
    weak = 255 * np.clip(np.median(support) / 255 + _WEAK_ABOVE_TYPICAL, *_WEAK_SUPPORT_RANGE)
    support[support <= weak] = 0
    cracks = _crack_boxes(support > 0, strong=support > weak + 255 * _STRONG_ABOVE_WEAK)
    boxes = _outermost(np.array(list(cracks), np.intp).reshape(-1, 4))
    insides = [support[top:bottom, left:right] for left, top, right, bottom in boxes]
    confidences = np.array([inside[inside > 0].mean() / 255 for inside in insides], np.float32)
    class_ids = np.array([_class_by_shape(inside) for inside in insides], np.intp)
    boxes_px = boxes / (support.shape[::-1] * 2) * (region.size * 2) + region[:2] * 2
    best = np.argsort(-confidences, kind="stable")[:MAX_BOXES]
    return Detections(boxes_px[best].astype(np.float32), confidences[best], class_ids[best])


def working_grey(picture: Picture, region: Region) -> Image:
    """The region's luma, shrunk to the size that the filters' windows suit."""
    scale = min(1.0, math.sqrt(_MAX_PIXELS / math.prod(region.size)))
    width, height = (max(1, round(side * scale)) for side in region.size)
    return np.ascontiguousarray(picture.planes(region).ycrcb((width, height))[..., 0])


def dark_edges(grey: Image) -> NDArray[np.bool_]:
    """Pixels beside a Canny edge that are darker than the road around them, unlike the rim of paint or a shadow.

    Every threshold follows the picture's own texture, so that one setting serves smooth and coarse asphalt.
    """
    enhanced = np.asarray(cv2.GaussianBlur(stretch_contrast(wiener(sharpen(grey))), (0, 0), _CANNY_SIGMA_PX), np.uint8)
    dx, dy = (cv2.Sobel(enhanced, cv2.CV_16S, *order) for order in ((1, 0), (0, 1)))
    gradient = max(float(np.median(np.hypot(dx[::3, ::3], dy[::3, ::3]))), _LEAST_GRADIENT)
    edges = cv2.Canny(dx, dy, gradient, 2 * gradient, L2gradient=True)
    near_edge = cv2.dilate(edges, np.ones((2 * _EDGE_REACH_PX + 1,) * 2, np.uint8)) > 0

    road = cv2.medianBlur(_cells(enhanced), _BACKGROUND_CELLS)
    darkness = cv2.resize(road, grey.shape[::-1]).astype(np.float32) - enhanced
    # A median keeps a step but not a line. Beside a step it is biased, and sharpening leaves a dark halo.
    step = cv2.resize(cv2.morphologyEx(road, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)), grey.shape[::-1])
    # For normal noise, the deviation is 1.48 times the median distance and 1.25 times the mean one.
    outlying = 3 * max(1.48 * float(np.median(np.abs(darkness[::3, ::3]))), 1)
    deviation = np.maximum(1.25 * cv2.blur(np.minimum(np.abs(darkness), outlying), _TEXTURE_WINDOW_PX), 1)
    return np.asarray(near_edge & (darkness > np.maximum(_DARK_DEVIATIONS * deviation, step)))


def line_support(marked: NDArray[np.bool_]) -> Image:
    """For each cell, how much of the best short line through it is marked, up to 255.

    The gaps between stones are as dark as a crack, but they do not line up.
    """
    cells = _cells(marked.astype(np.uint8) * np.uint8(255))
    best = np.zeros_like(cells)
    for angle in np.linspace(0, np.pi, _LINE_DIRECTIONS, endpoint=False):
        middle = _LINE_CELLS // 2
        x, y = round(middle * math.cos(angle)), round(middle * math.sin(angle))
        line = np.zeros((_LINE_CELLS, _LINE_CELLS), np.uint8)
        cv2.line(line, (middle - x, middle - y), (middle + x, middle + y), (1,))
        along = cv2.filter2D(cells, -1, line / line.sum(), borderType=cv2.BORDER_CONSTANT)
        np.maximum(best, cv2.dilate(along, line), out=best)
    return best


def _cells(image: Image) -> Image:
    return resize(image, (max(1, image.shape[1] // 2), max(1, image.shape[0] // 2)))


def _crack_boxes(lines: NDArray[np.bool_], strong: NDArray[np.bool_]) -> Iterator[NDArray[np.intp]]:
    """As in Canny's hysteresis, weak lines count only where they join a strong one."""
    bridged = cv2.dilate(lines.astype(np.uint8), np.ones((2, 2), np.uint8))
    _, groups, stats, _ = cv2.connectedComponentsWithStats(bridged)
    for group in np.unique(groups[strong]):
        left, top, width, height, _ = stats[group]
        if math.hypot(width - 1, height - 1) >= _LEAST_CRACK_CELLS:
            around = np.s_[top : top + height, left : left + width]
            points = np.argwhere((groups[around] == group) & lines[around])[:, ::-1] + (left, top)
            for box in _tight_boxes(points, _CUT_SAVES_SHARE * lines.size):
                yield np.clip(box, 0, lines.shape[::-1] * 2)


def _tight_boxes(points: NDArray[np.intp], least_saving: float) -> Iterator[NDArray[np.intp]]:
    """One box around a slanting or branching crack is mostly sound road, so cut it wherever that saves enough."""
    cuts = []
    for axis in (0, 1):
        ordered = points[np.argsort(points[:, axis], kind="stable")]
        before, after = _growing_areas(ordered), _growing_areas(ordered[::-1])[::-1]
        savings = before[-1] - before[:-1] - after[1:]
        if savings.max(initial=0) > least_saving:
            cuts.append((savings.max(), np.split(ordered, [savings.argmax() + 1])))
    if not cuts:
        yield np.concatenate([points.min(axis=0) - _MARGIN_CELLS, points.max(axis=0) + 1 + _MARGIN_CELLS])
        return
    for part in max(cuts, key=lambda cut: cut[0])[1]:
        yield from _tight_boxes(part, least_saving)


def _growing_areas(points: NDArray[np.intp]) -> NDArray[np.intp]:
    """The area of the box around the first point, the first two, and so on."""
    sides = np.maximum.accumulate(points) - np.minimum.accumulate(points) + 1 + 2 * _MARGIN_CELLS
    return np.asarray(sides[:, 0] * sides[:, 1])


def _outermost(boxes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Without those that lie mostly inside a larger one."""
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    nested = (sides.clip(0).prod(axis=2) >= _NESTED_SHARE * areas[:, None]) & (areas[:, None] < areas)
    return np.asarray(boxes[~nested.any(axis=1)])


def _class_by_shape(support: Image) -> int:
    """The road is taken to run up the picture."""
    height, width = support.shape
    if min(height, width) >= _MESH_SIDE_CELLS and np.count_nonzero(support) >= _MESH_FILL * support.size:
        return _ALLIGATOR
    return _LONGITUDINAL if height >= width else _TRANSVERSE
