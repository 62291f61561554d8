"""DDACDN's loss, equation by equation (section III-D of the paper)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .assignment import area, assign, intersection_and_union
from .batches import Batch, classes_shown
from .ddacdn import STRIDES_PX, Predictions
from .recipe import LossWeights

KERNEL_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


class Losses(NamedTuple):
    total: Tensor
    box: Tensor
    cls: Tensor
    obj: Tensor
    dom: Tensor
    image: Tensor


def mk_mmd(source: Tensor, target: Tensor) -> Tensor:
    """Equation 1: the squared distance between two sets of vectors under a mix of Gaussian kernels.

    Bandwidths are multiples of the mean squared distance, so shrinking the features gains nothing.
    """
    both, count = torch.cat([source, target]), len(source)
    distances = (both[:, None] - both[None]).square().sum(-1)
    unit = (distances.sum() / (len(both) * (len(both) - 1))).clamp(min=1e-12)
    kernel = torch.stack([torch.exp(-distances / (unit * width)) for width in KERNEL_BANDWIDTHS]).mean(0)
    return kernel[:count, :count].mean() + kernel[count:, count:].mean() - 2 * kernel[:count, count:].mean()


def focal_loss(truth: Tensor, logits: Tensor, alpha: float, gamma: float) -> Tensor:
    """Equations 2 and 3, for each element. `alpha` weighs a true 1, and `1 - alpha` a true 0."""
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    probability = logits.sigmoid()
    wrongness = truth * (1 - probability) + (1 - truth) * probability
    return (alpha * truth + (1 - alpha) * (1 - truth)) * wrongness.pow(gamma) * cross_entropy


def giou(truth: Tensor, predicted: Tensor) -> Tensor:
    """Equation 6."""
    shared, union = intersection_and_union(truth, predicted)
    corners = [torch.minimum(truth[..., :2], predicted[..., :2]), torch.maximum(truth[..., 2:], predicted[..., 2:])]
    hull = area(torch.cat(corners, -1))
    return shared / union - (hull - union) / hull


def domain_loss(features: list[Tensor], source_count: int, beta: tuple[float, ...]) -> Tensor:
    """Equation 8, on each picture's mean feature vector at the three scales."""
    if source_count in (0, len(features[0])):
        return torch.zeros((), device=features[0].device)
    # With the channels last, so that the gradient has the layout of the others that it joins.
    vectors = [scale.permute(0, 2, 3, 1).float().mean(dim=(1, 2)) for scale in features]
    distances = [
        weight * mk_mmd(each[:source_count], each[source_count:]) for weight, each in zip(beta, vectors, strict=True)
    ]
    return torch.stack(distances).sum()


def image_loss(predictions: Predictions, batch: Batch, weights: LossWeights) -> Tensor:
    """Not in the paper: equation 3 between each image-level label and the picture's best score for that class."""
    if not batch.image_labelled.any():
        return torch.zeros((), device=batch.images.device)
    best = predictions.scores()[batch.image_labelled].amax(dim=1)
    shown = classes_shown(batch.class_ids[batch.image_labelled], best.shape[1])
    return focal_loss(shown.float(), best.logit(eps=1e-6), weights.alpha, weights.gamma).sum(-1).mean()


def ddacdn_loss(predictions: Predictions, features: list[Tensor], batch: Batch, weights: LossWeights) -> Losses:
    """Equation 9. A responsible cell counts by its true confidence; sums are divided by their total."""
    truth = assign(predictions, batch.boxes_px, batch.class_ids)
    boxed = batch.boxed[:, None]
    responsible = (truth.confidence > 0) & boxed
    total_confidence = truth.confidence[responsible].sum().clamp(min=1)
    shares = truth.confidence[responsible] / total_confidence

    class_logits = predictions.class_logits[responsible]
    true_classes = functional.one_hot(truth.class_ids[responsible], class_logits.shape[-1]).float()
    cls = (shares * focal_loss(true_classes, class_logits, weights.alpha, weights.gamma).sum(-1)).sum()  # equation 4

    balance = sum(
        weight * (predictions.strides_px == stride)
        for weight, stride in zip(weights.scale_balance, STRIDES_PX, strict=True)
    )
    misjudged = focal_loss(truth.confidence, predictions.object_logits, weights.alpha, weights.gamma)
    obj = (balance * boxed * misjudged).sum() / total_confidence  # equation 5

    box = (shares * (1 - giou(truth.boxes_px[responsible], predictions.boxes_px[responsible]))).sum()  # equation 7
    dom = domain_loss(features, batch.source_count, weights.beta)
    image = image_loss(predictions, batch, weights)
    lambda_obj = responsible.any()
    total = weights.eta_box * box + lambda_obj * (weights.eta_cls * cls + weights.eta_obj * obj) + dom
    return Losses(total + weights.eta_image * image, box, cls, obj, dom, image)
