"""Which grid cells are responsible for which true box: the indicator in equations 4, 5 and 7."""

from typing import NamedTuple

import torch
from torch import Tensor

from .batches import NO_BOX
from .network import Predictions

CELLS_PER_BOX = 10
_SCORE_POWER, _IOU_POWER = 0.5, 6.0
_MIN_REACH_PX = 6.0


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
    """Give each box to the cells inside it that already predict it best (task-aligned assignment).

    A cell's true confidence rises from 0.5 to 1 with how well it fits. Below 0.5, equation 3
    would treat it as background.
    """
    if boxes_px.shape[1] == 0:
        nothing = torch.zeros_like(predictions.object_logits)
        return Assignment(nothing, torch.zeros_like(predictions.boxes_px), nothing.long())
    truths = boxes_px[:, :, None]  # everything below is pictures × boxes × cells
    # A hairline crack's box may hold no cell's centre, so each box reaches a little way.
    reach_px = ((truths[..., 2:] - truths[..., :2]) / 2).clamp(min=_MIN_REACH_PX)
    inside = ((predictions.centres_px - (truths[..., :2] + truths[..., 2:]) / 2).abs() < reach_px).all(-1)
    shared, union = intersection_and_union(truths, predictions.boxes_px[:, None])
    iou = shared / union * (inside & (class_ids != NO_BOX)[..., None])
    scores = predictions.scores().mT.take_along_dim(class_ids.clamp(min=0)[..., None], dim=1)
    alignment = scores**_SCORE_POWER * iou**_IOU_POWER
    best_cells = alignment.topk(CELLS_PER_BOX, dim=-1).indices
    iou = iou * torch.zeros_like(inside).scatter(-1, best_cells, True)
    owner = iou.argmax(dim=1, keepdim=True)
    iou = iou * torch.zeros_like(inside).scatter(1, owner, True)
    alignment = alignment * (iou > 0)
    fit = alignment / alignment.amax(-1, keepdim=True).clamp(min=1e-30) * iou.amax(-1, keepdim=True)
    confidence = torch.where(fit > 0, (1 + fit) / 2, 0).amax(dim=1)
    return Assignment(confidence, boxes_px.take_along_dim(owner.mT, dim=1), class_ids.gather(1, owner[:, 0]))
