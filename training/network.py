"""DDACDN's network: a three-scale backbone, a path-aggregation neck and a head for each scale."""

import logging
import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import timm
import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

STRIDES_PX = (8, 16, 32)
INPUT_CENTRE, INPUT_SCALE = 128.0, 1 / 64
_RGB_FROM_YCRCB = torch.tensor([[1.0, 1.403, 0.0], [1.0, -0.714, -0.344], [1.0, 0.0, 1.773]])
_INITIAL_OBJECT_PROBABILITY = 0.01
_MAX_LOG_DISTANCE = 6.0

Anchors = Annotated[tuple[tuple[PositiveFloat, PositiveFloat], ...], Field(min_length=1)]


class Architecture(BaseModel):
    """What is needed to build the network again."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    neck_widths: tuple[PositiveInt, PositiveInt, PositiveInt] = (48, 80, 96)
    anchors_px: tuple[Anchors, Anchors, Anchors] | None = None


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


class ConvNormRelu(nn.Sequential):
    """ReLU, because INT8 runtimes fuse it into the convolution at no cost."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> None:
        conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        super().__init__(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

    def fold_norm(self) -> None:
        """For inference only: merge the normalisation into the convolution."""
        conv, norm, _ = self
        assert isinstance(conv, nn.Conv2d)
        assert isinstance(norm, nn.BatchNorm2d)
        self[0], self[1] = nn.utils.fuse_conv_bn_eval(conv, norm), nn.Identity()


class Backbone(nn.Module):
    """A timm network that takes YCrCb bytes and gives features at the three strides."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        logging.getLogger("timm").setLevel(logging.ERROR)  # it warns that the classifier goes unused
        stages: Any = timm.create_model(name, pretrained=pretrained, features_only=True, out_indices=(-3, -2, -1))
        self.widths: list[int] = stages.feature_info.channels()
        if name.startswith("mobilenetv4"):
            # The last block only widens features for ImageNet's classifier.
            stages.blocks[-1] = nn.Identity()
            self.widths[-1] = stages.blocks[-2][-1].pw_proj.conv.out_channels
        self.stages: nn.Module = stages
        if pretrained:
            self._teach_stem_ycrcb(*(255 * torch.tensor(stages.pretrained_cfg[key]) for key in ("mean", "std")))

    def first_layers(self) -> tuple[str, ...]:
        """The names of the stem's layers."""
        return tuple(name for name, _ in self.stages.named_children() if "stem" in name or name == "bn1")

    @torch.no_grad()
    def _teach_stem_ycrcb(self, rgb_mean: Tensor, rgb_std: Tensor) -> None:
        """Fold the colour conversion into the first layer, so that video needs none."""
        stem = next(layer for layer in self.modules() if isinstance(layer, nn.Conv2d))
        norm = next(layer for layer in self.modules() if isinstance(layer, nn.BatchNorm2d))
        assert norm.running_mean is not None
        norm.running_mean -= torch.einsum("orhw,r->o", stem.weight, (INPUT_CENTRE - rgb_mean) / rgb_std)
        mixing = _RGB_FROM_YCRCB / (INPUT_SCALE * rgb_std[:, None])
        stem.weight.copy_(torch.einsum("orhw,ry->oyhw", stem.weight, mixing))

    def forward(self, images: Tensor) -> list[Tensor]:
        # TensorRT can do nothing with bytes but convert them.
        centred = (images.float().permute(0, 3, 1, 2) - INPUT_CENTRE) * INPUT_SCALE
        return list(self.stages(centred))


class PyramidPooling(nn.Module):
    """Lets each coarse cell see most of the picture, which a long crack spans."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.narrow = ConvNormRelu(inputs, outputs)
        self.mix = ConvNormRelu(4 * outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        pooled = [self.narrow(features)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, stride=1, padding=2))
        mixed: Tensor = self.mix(torch.cat(pooled, dim=1))
        return mixed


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

    def __init__(self, architecture: Architecture, class_count: int) -> None:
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
        """Predict the `new` classes, keeping what was learnt about boxes and about those in `old`."""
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
            rows, columns = (torch.arange(count, device=features.device) for count in features.shape[2:])
            cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1).flatten(0, 1)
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


class DDACDN(nn.Module):
    """Takes batch × height × width × YCrCb bytes, with sides that are multiples of 32."""

    def __init__(self, architecture: Architecture, class_count: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(architecture.backbone, pretrained)
        self.neck = Neck(self.backbone.widths, architecture.neck_widths)
        self.head = Head(architecture, class_count)

    def forward(self, images: Tensor) -> tuple[Predictions, list[Tensor]]:
        """The predictions, and the backbone's features, which the domain loss compares."""
        features = self.backbone(images)
        return self.head(self.neck(features)), features
