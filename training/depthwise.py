"""Gradients of depthwise convolutions that stay on the CPU's fast kernels.

oneDNN has fast ones only for a stride of 1 and, for the weights, a kernel up to 3 wide. Its
fallbacks for MobileNet's other layers would take two fifths of a training step.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDEST_FAST_KERNEL = 3


def _backward(gradient: Tensor, features: Tensor, kernel: Tensor, padding: int, wanted: int) -> Tensor:
    """The gradient of a stride-1 convolution's features (`wanted` 0) or kernel (1)."""
    mask = [index == wanted for index in range(3)]
    gradients: tuple[Tensor, ...] = torch.ops.aten.convolution_backward(
        gradient, features, kernel, None, [1, 1], [padding] * 2, [1, 1], False, [0, 0], len(kernel), mask
    )
    return gradients[wanted]


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, kernel: Tensor, stride: int) -> Tensor:
        output = functional.conv2d(features, kernel, None, stride, kernel.shape[-1] // 2, groups=len(kernel))
        context.save_for_backward(features.to(output.dtype), kernel.to(output.dtype))
        context.stride = stride
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        features, kernel = context.saved_tensors
        if context.stride > 1:  # as if the stride were 1, and the skipped outputs had no effect
            spread = torch.zeros_like(features)
            spread[..., :: context.stride, :: context.stride] = gradient
            gradient = spread
        padding, width = kernel.shape[-1] // 2, features.shape[-1]
        padded, strips = functional.pad(features, [padding] * 4), []
        for left in range(0, kernel.shape[-1], _WIDEST_FAST_KERNEL):
            strip = kernel[..., left : left + _WIDEST_FAST_KERNEL]
            strips.append(_backward(gradient, padded[..., left : left + width + strip.shape[-1] - 1], strip, 0, 1))
        return _backward(gradient, features, kernel, padding, 0), torch.cat(strips, -1), None


class _QuickDepthwise(nn.Conv2d):
    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = _Convolution.apply(features, self.weight, self.stride[0])
        return output


def use_quick_gradients(network: nn.Module) -> None:
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups == layer.in_channels == layer.out_channels and layer.bias is None:
            side, stride = layer.kernel_size[0], layer.stride[0]
            shape = (layer.kernel_size, layer.stride, layer.padding, layer.dilation)
            plain = side % 2 and shape == ((side, side), (stride, stride), (side // 2, side // 2), (1, 1))
            if plain and (side > _WIDEST_FAST_KERNEL or stride > 1):
                layer.__class__ = _QuickDepthwise
