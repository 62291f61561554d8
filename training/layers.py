"""The parts that both networks are built from, and what the trainer needs of either."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any

import timm
import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional

INPUT_CENTRE, INPUT_SCALE = 128.0, 1 / 64
_RGB_FROM_YCRCB = torch.tensor([[1.0, 1.403, 0.0], [1.0, -0.714, -0.344], [1.0, 0.0, 1.773]])

Anchors = Annotated[tuple[tuple[PositiveFloat, PositiveFloat], ...], Field(min_length=1)]


def cells_of(features: Tensor) -> Tensor:
    """Each cell's column and row, row by row."""
    rows, columns = (torch.arange(count, device=features.device) for count in features.shape[2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1).flatten(0, 1)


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
    """A timm network that takes YCrCb bytes and gives features at `stages`, where -1 is the stride of 32."""

    def __init__(self, name: str, pretrained: bool, stages: tuple[int, ...] = (-3, -2, -1)) -> None:
        super().__init__()
        logging.getLogger("timm").setLevel(logging.ERROR)  # it warns that the classifier goes unused
        model: Any = timm.create_model(name, pretrained=pretrained, features_only=True, out_indices=stages)
        self.widths: list[int] = model.feature_info.channels()
        if name.startswith("mobilenetv4") and -1 in stages:
            # The last block only widens features for ImageNet's classifier.
            model.blocks[-1] = nn.Identity()
            self.widths[-1] = model.blocks[-2][-1].pw_proj.conv.out_channels
        self.stages: nn.Module = model
        if pretrained:
            self._teach_stem_ycrcb(*(255 * torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std")))

    def first_layers(self) -> tuple[str, ...]:
        """The names of the stem's layers."""
        return tuple(name for name, _ in self.stages.named_children() if "stem" in name or name in ("conv1", "bn1"))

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


class Network(nn.Module, ABC):
    """Takes batch × height × width × YCrCb bytes, with sides that are multiples of 32."""

    backbone: Backbone

    @abstractmethod
    def outputs(self, images: Tensor) -> tuple[Tensor, ...]:
        """What the runtime gets, in the order of `ModelInfo.output_names`."""

    @abstractmethod
    def output_layers(self) -> nn.Module:
        """The layers whose rows are separate predictions."""

    @abstractmethod
    def change_classes(self, old: Sequence[str], new: Sequence[str]) -> None:
        """Predict the `new` classes, keeping what was learnt about boxes and about those in `old`."""
