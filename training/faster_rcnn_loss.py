"""The multi-tasking Faster R-CNN's loss (section 4.2 of its paper), for the anchors and again for the regions."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, BoxCoder, Matcher
from torchvision.ops import box_iou

from .batches import NO_BOX, Batch, classes_shown
from .faster_rcnn import ANCHOR_CODER, REGION_CODER, FasterRcnn
from .recipe import LossWeights

N_REG = 1200
_BACKGROUND_IOU, _REGION_IOU = 0.3, 0.5
_ANCHOR_SAMPLER = BalancedPositiveNegativeSampler(256, 0.5)
_REGION_SAMPLER = BalancedPositiveNegativeSampler(40, 0.25)
_SHAKEN_COPIES, _SHAKE = 3, 0.12


class TwoStageLosses(NamedTuple):
    total: Tensor
    anchors: Tensor
    regions: Tensor
    image: Tensor


class _Sampled(NamedTuple):
    """The anchors or regions that one picture is learnt from, the positive ones first."""

    rows: Tensor
    class_ids: Tensor  # of the positive ones
    offsets: Tensor  # of the positive ones


def proposal_loss(cross_entropies: Tensor, offsets: Tensor, true_offsets: Tensor, constant: float) -> Tensor:
    """Equation 8 for one picture: the mean of equations 3 and 4. The offsets are those of the positives."""
    classifier = cross_entropies.sum() / max(len(cross_entropies), 1)
    regressor = constant / N_REG * functional.smooth_l1_loss(offsets, true_offsets, reduction="sum")  # with 5 and 6
    return (classifier + regressor) / 2


def image_class_loss(logits: Tensor, class_ids: Tensor, known: Tensor) -> Tensor:
    """Softmax cross-entropy. A picture's classes share its weight, and one without any is of the last."""
    shown = classes_shown(class_ids, logits.shape[1] - 1)
    truth = functional.normalize(torch.cat([shown, ~shown.any(dim=1, keepdim=True)], 1).float(), p=1)
    return (functional.cross_entropy(logits, truth, reduction="none") * known).mean()


def faster_rcnn_loss(network: FasterRcnn, batch: Batch, weights: LossWeights) -> TwoStageLosses:
    first = network.first_stage(batch.images)
    anchor_matcher = Matcher(weights.anchor_iou, _BACKGROUND_IOU, allow_low_quality_matches=True)
    anchor_losses, regions_px, of_regions = [], [], []
    for picture, real in enumerate(batch.class_ids != NO_BOX):
        truth = batch.boxes_px[picture, real], batch.class_ids[picture, real]
        rows, _, true_offsets = _sample(first.anchors_px, *truth, anchor_matcher, _ANCHOR_SAMPLER, ANCHOR_CODER)
        positive = torch.arange(len(rows), device=rows.device) < len(true_offsets)
        wrongness = functional.binary_cross_entropy_with_logits(
            first.object_logits[picture, rows], positive.float(), reduction="none"
        )
        offsets = first.offsets[picture, rows[positive]]
        anchor_losses.append(proposal_loss(wrongness, offsets, true_offsets, weights.regressor_constant))

        proposed_px, proposed = network.propose(first, picture)
        candidates_px = torch.cat([proposed_px[proposed], _shaken(truth[0])])
        sampled = _sample(candidates_px, *truth, Matcher(_REGION_IOU, _REGION_IOU), _REGION_SAMPLER, REGION_CODER)
        regions_px.append(candidates_px[sampled.rows])
        of_regions.append(sampled)

    counts, region_losses = [len(each) for each in regions_px], []
    by_picture = (torch.split(each, counts) for each in network.second_stage(first.features, regions_px))
    for logits, offsets, (rows, class_ids, true_offsets) in zip(*by_picture, of_regions, strict=True):
        classes = functional.pad(class_ids, (0, len(rows) - len(class_ids)), value=logits.shape[1] - 1)
        wrongness = functional.cross_entropy(logits, classes, reduction="none")
        region_losses.append(
            proposal_loss(wrongness, offsets[: len(class_ids)], true_offsets, weights.regressor_constant)
        )

    anchors, regions = ((torch.stack(each) * batch.boxed).mean() for each in (anchor_losses, region_losses))
    image = image_class_loss(first.image_logits, batch.class_ids, batch.boxed | batch.image_labelled)
    return TwoStageLosses(anchors + regions + weights.eta_image * image, anchors, regions, image)


def _shaken(boxes_px: Tensor) -> Tensor:
    """Near misses of the true boxes, which the second stage learns from before any proposal is good."""
    copies = boxes_px.repeat(_SHAKEN_COPIES, 1)
    shaken: Tensor = ANCHOR_CODER.decode_single(_SHAKE * torch.randn_like(copies), copies) if len(copies) else copies
    return shaken


def _sample(
    boxes_px: Tensor,
    true_px: Tensor,
    class_ids: Tensor,
    matcher: Matcher,
    sampler: BalancedPositiveNegativeSampler,
    coder: BoxCoder,
) -> _Sampled:
    if len(true_px):
        matches = matcher(box_iou(true_px, boxes_px))  # equation 2
    else:
        matches = torch.full((len(boxes_px),), Matcher.BELOW_LOW_THRESHOLD, device=boxes_px.device)
    # One more than its match is what the sampler reads as positive (above 0), negative (0) or ignored.
    positives, negatives = (masks[0].nonzero()[:, 0] for masks in sampler([matches + 1]))
    matched = matches[positives]
    offsets = coder.encode_single(true_px[matched], boxes_px[positives])
    return _Sampled(torch.cat([positives, negatives]), class_ids[matched], offsets)
