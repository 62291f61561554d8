"""Which grid cells are responsible for which true box: the indicator in equations 4, 5 and 7."""

from typing import NamedTuple

import torch
from torch import Tensor

from .batches import NO_BOX
from .ddacdn import Predictions

CELLS_PER_BOX = 10
_SCORE_POWER, _IOU_POWER = 0.5, 6.0
_MIN_REACH_PX = 6.0
_MAX_ANCHOR_STRETCH = 4.0


class Assignment(NamedTuple):
    """For each picture and cell. Box and class mean something only where confidence is above 0."""

    confidence: Tensor
    boxes_px: Tensor
    class_ids: Tensor


def area(boxes: Tensor) -> Tensor:
    sides = (boxes[..., 2:] - boxes[..., :2]).clamp(min=0)
    return sides[..., 0] * sides[..., 1]


def intersection_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    shared = area(torch.cat([torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:])], -1))
    return shared, (area(a) + area(b) - shared).clamp(min=1e-9)


@torch.no_grad()
def assign(predictions: Predictions, boxes_px: Tensor, class_ids: Tensor) -> Assignment:
    """A responsible cell's true confidence rises from 0.5 to 1 with how well it fits.

    Below 0.5, equation 3 would treat it as background.
    """
    if boxes_px.shape[1] == 0:
        nothing = torch.zeros_like(predictions.object_logits)
        return Assignment(nothing, torch.zeros_like(predictions.boxes_px), nothing.long())
    truths = boxes_px[:, :, None]  # everything below is pictures × boxes × cells
    sides_px = truths[..., 2:] - truths[..., :2]
    offsets_px = (predictions.centres_px - (truths[..., :2] + truths[..., 2:]) / 2).abs()
    shared, union = intersection_and_union(truths, predictions.boxes_px[:, None])
    iou = shared / union * (class_ids != NO_BOX)[..., None]
    if predictions.anchors_px is None:
        # A hairline crack's box may hold no cell's centre, so each box reaches a little way.
        inside = (offsets_px < (sides_px / 2).clamp(min=_MIN_REACH_PX)).all(-1)
        scores = predictions.scores().mT.take_along_dim(class_ids.clamp(min=0)[..., None], dim=1)
        fit, owner = _task_aligned(iou * inside, scores)
    else:
        fit, owner = _one_box_a_cell(
            iou * _by_anchors(offsets_px / predictions.strides_px[:, None], sides_px / predictions.anchors_px)
        )
    confidence = torch.where(fit > 0, (1 + fit) / 2, 0).amax(dim=1)
    return Assignment(confidence, boxes_px.take_along_dim(owner.mT, dim=1), class_ids.gather(1, owner[:, 0]))


def _task_aligned(iou: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Each box goes to the cells that already predict it best."""
    alignment = scores**_SCORE_POWER * iou**_IOU_POWER
    best_cells = alignment.topk(CELLS_PER_BOX, dim=-1).indices
    iou, owner = _one_box_a_cell(iou * torch.zeros_like(iou).scatter(-1, best_cells, 1.0))
    alignment = alignment * (iou > 0)
    return alignment / alignment.amax(-1, keepdim=True).clamp(min=1e-30) * iou.amax(-1, keepdim=True), owner


def _by_anchors(offsets_in_cells: Tensor, stretches: Tensor) -> Tensor:
    """Each box goes to the anchors of about its size, in the cell of its centre and the two nearest to that."""
    near = (offsets_in_cells.amax(-1) < 1) & (offsets_in_cells.amin(-1) <= 0.5)
    return near & (torch.maximum(stretches, 1 / stretches).amax(-1) < _MAX_ANCHOR_STRETCH)


def _one_box_a_cell(iou: Tensor) -> tuple[Tensor, Tensor]:
    owner = iou.argmax(dim=1, keepdim=True)
    return iou * torch.zeros_like(iou).scatter(1, owner, 1.0), owner
