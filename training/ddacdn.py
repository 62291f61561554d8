"""DDACDN's network: a three-scale backbone, a path-aggregation neck and a head for each scale."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from .layers import Anchors, Backbone, ConvNormRelu, Network, PyramidPooling, cells_of

STRIDES_PX = (8, 16, 32)
_INITIAL_OBJECT_PROBABILITY = 0.01
_MAX_LOG_DISTANCE = 6.0


class DdacdnArchitecture(BaseModel):
    """What is needed to build the network again."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["ddacdn"] = "ddacdn"
    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    neck_widths: tuple[PositiveInt, PositiveInt, PositiveInt] = (48, 80, 96)
    anchors_px: tuple[Anchors, Anchors, Anchors] | None = None

    def build(self, class_count: int, pretrained: bool = False) -> "DDACDN":
        return DDACDN(self, class_count, pretrained)


class Predictions(NamedTuple):
    """One box for each grid cell, the three scales one after another. With anchors, a cell counts once for each."""

    boxes_px: Tensor  # batch × cells × (x1, y1, x2, y2)
    object_logits: Tensor  # batch × cells
    class_logits: Tensor  # batch × cells × classes
    centres_px: Tensor  # cells × (x, y)
    strides_px: Tensor  # cells
    anchors_px: Tensor | None = None  # cells × (width, height)

    def scores(self) -> Tensor:
        return self.object_logits.sigmoid().unsqueeze(-1) * self.class_logits.sigmoid()


class Neck(nn.Module):
    """Passes context from coarse to fine, then detail from fine to coarse."""

    def __init__(self, inputs: list[int], widths: tuple[int, int, int]) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.lateral = nn.ModuleList(
            [ConvNormRelu(inputs[0], fine), ConvNormRelu(inputs[1], middle), PyramidPooling(inputs[2], coarse)]
        )
        self.to_finer = nn.ModuleList([ConvNormRelu(middle, fine), ConvNormRelu(coarse, middle)])
        self.mix_finer = nn.ModuleList([ConvNormRelu(fine, fine, 3), ConvNormRelu(middle, middle, 3)])
        self.to_coarser = nn.ModuleList([ConvNormRelu(fine, middle, 3, 2), ConvNormRelu(middle, coarse, 3, 2)])
        self.mix_coarser = nn.ModuleList([ConvNormRelu(middle, middle, 3), ConvNormRelu(coarse, coarse, 3)])

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        scales = [lateral(scale) for lateral, scale in zip(self.lateral, features, strict=True)]
        for finer in (1, 0):
            context = functional.interpolate(self.to_finer[finer](scales[finer + 1]), scale_factor=2.0)
            scales[finer] = self.mix_finer[finer](scales[finer] + context)
        for finer in (0, 1):
            detail = self.to_coarser[finer](scales[finer])
            scales[finer + 1] = self.mix_coarser[finer](scales[finer + 1] + detail)
        return scales


def _prediction_layer(width: int, class_count: int, anchor_count: int | None) -> nn.Conv2d:
    prior = math.log(_INITIAL_OBJECT_PROBABILITY / (1 - _INITIAL_OBJECT_PROBABILITY))
    biases = ([0.0 if anchor_count else 1.0] * 4 + [prior] + [-1.0] * class_count) * (anchor_count or 1)
    layer = nn.Conv2d(width, len(biases), 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(torch.tensor(biases))
    return layer


class Head(nn.Module):
    """Each cell gives a box, a confidence and class logits, or one such for each of its scale's anchors.

    A box is log distances to its four sides or, as in the paper, a shift and a stretch of the anchor.
    """

    def __init__(self, architecture: DdacdnArchitecture, class_count: int) -> None:
        super().__init__()
        self.anchors_px, widths = architecture.anchors_px, architecture.neck_widths
        self._anchor_counts = [len(each) for each in self.anchors_px] if self.anchors_px else [None] * len(widths)
        self.mix = nn.ModuleList(ConvNormRelu(width, width, 3) for width in widths)
        self.predict = nn.ModuleList(
            _prediction_layer(width, class_count, count)
            for width, count in zip(widths, self._anchor_counts, strict=True)
        )

    @torch.no_grad()
    def change_classes(self, old: Sequence[str], new: Sequence[str]) -> None:
        shared = [name for name in new if name in old]
        old_rows, new_rows = ([*range(5), *(5 + names.index(name) for name in shared)] for names in (old, new))
        for scale, learnt in enumerate(self.predict):
            assert isinstance(learnt, nn.Conv2d)
            layer = _prediction_layer(learnt.in_channels, len(new), self._anchor_counts[scale])
            for weights, learnt_weights in zip(layer.parameters(), learnt.parameters(), strict=True):
                by_anchor = learnt_weights.unflatten(0, (-1, 5 + len(old)))  # type: ignore[no-untyped-call]
                weights.unflatten(0, (-1, 5 + len(new)))[:, new_rows] = by_anchor[:, old_rows]  # type: ignore[no-untyped-call]
            self.predict[scale] = layer

    def forward(self, scales: list[Tensor]) -> Predictions:
        outputs, centres, strides, anchors = [], [], [], []
        for scale, (features, stride_px) in enumerate(zip(scales, STRIDES_PX, strict=True)):
            output = self.predict[scale](self.mix[scale](features)).permute(0, 2, 3, 1).flatten(1, 2)
            cells = cells_of(features)
            if self.anchors_px:
                sizes_px = torch.tensor(self.anchors_px[scale], device=features.device)
                anchors.append(sizes_px.repeat(cells.shape[0], 1))
                cells = cells.repeat(1, len(sizes_px)).reshape(-1, 2)
                output = output.unflatten(-1, (len(sizes_px), -1)).flatten(1, 2)
            outputs.append(output)
            centres.append((cells + 0.5) * stride_px)
            strides.append(torch.full_like(centres[-1][:, 0], stride_px))
        output, centres_px, strides_px = torch.cat(outputs, 1).float(), torch.cat(centres), torch.cat(strides)
        anchors_px = torch.cat(anchors) if anchors else None
        boxes_px = _boxes(output[..., :4], centres_px, strides_px[:, None], anchors_px)
        return Predictions(boxes_px, output[..., 4], output[..., 5:], centres_px, strides_px, anchors_px)


def _boxes(output: Tensor, centres_px: Tensor, strides_px: Tensor, anchors_px: Tensor | None) -> Tensor:
    if anchors_px is None:
        distances_px = output.clamp(max=_MAX_LOG_DISTANCE).exp() * strides_px
        return torch.cat([centres_px - distances_px[..., :2], centres_px + distances_px[..., 2:]], -1)
    doubled = 2 * output.sigmoid()  # a box moves by up to a cell, and grows up to fourfold
    middles_px, reaches_px = (
        centres_px + (doubled[..., :2] - 1) * strides_px,
        doubled[..., 2:].square() * anchors_px / 2,
    )
    return torch.cat([middles_px - reaches_px, middles_px + reaches_px], -1)


class DDACDN(Network):
    def __init__(self, architecture: DdacdnArchitecture, class_count: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(architecture.backbone, pretrained)
        self.neck = Neck(self.backbone.widths, architecture.neck_widths)
        self.head = Head(architecture, class_count)

    def forward(self, images: Tensor) -> tuple[Predictions, list[Tensor]]:
        """The predictions, and the backbone's features, which the domain loss compares."""
        features = self.backbone(images)
        return self.head(self.neck(features)), features

    def outputs(self, images: Tensor) -> tuple[Tensor, ...]:
        predictions, _ = self(images)
        return predictions.boxes_px, predictions.scores()

    def output_layers(self) -> nn.Module:
        return self.head.predict

    def change_classes(self, old: Sequence[str], new: Sequence[str]) -> None:
        self.head.change_classes(old, new)
