"""The optimisers, their schedule, and the running average of the weights."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from .layers import Network
from .recipe import Optimiser

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ADAMW_UPDATE_RMS = 0.2
_DECAY_SHARE = 0.7
_FINAL_RATE_SHARE = 0.02
_MAX_AVERAGE_DECAY = 0.998


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates (Jordan and others, 2024), sized to share AdamW's rates.

    torch's own Muon takes no convolution kernels, and needs bfloat16, which many CPUs emulate.
    """

    def __init__(self, groups: list[dict[str, Any]], bfloat16: bool) -> None:
        super().__init__(groups, {})
        self._arithmetic = torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                gradient = weight.grad.flatten(1)
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(gradient))
                momentum.lerp_(gradient, 1 - _MOMENTUM)
                update = orthogonalise(gradient.lerp(momentum, _MOMENTUM).to(self._arithmetic)).reshape(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * _ADAMW_UPDATE_RMS * math.sqrt(max(gradient.shape)))


def build_optimisers(network: Network, settings: Optimiser, bfloat16: bool) -> list[torch.optim.Optimizer]:
    """Muon for the hidden dense convolutions and AdamW for the rest, or AdamW for all."""
    outputs, backbone = set(network.output_layers().parameters()), set(network.backbone.parameters())
    groups: dict[tuple[bool, float, float], list[nn.Parameter]] = {}
    for weight in network.parameters():
        if weight.requires_grad:
            kernel = weight.ndim > 1
            by_muon = settings.kind == "muon" and kernel and weight.shape[1] > 1 and weight not in outputs
            rate = settings.backbone_learning_rate if weight in backbone else settings.learning_rate
            groups.setdefault((by_muon, rate, settings.weight_decay if kernel else 0.0), []).append(weight)
    muon, adamw = (
        [
            {"params": weights, "peak_lr": rate, "weight_decay": decay}
            for (by_muon, rate, decay), weights in groups.items()
            if by_muon == wanted
        ]
        for wanted in (True, False)
    )
    return [torch.optim.AdamW(adamw, betas=settings.betas, fused=True), *([Muon(muon, bfloat16)] if muon else [])]


def rate_share(step: int, steps: int, warmup_steps: int) -> float:
    """The share of the peak learning rate: a ramp up, a plateau, and a long ramp down."""
    ramp_down = max(_FINAL_RATE_SHARE, (steps - step) / (_DECAY_SHARE * steps))
    return min((step + 1) / (warmup_steps + 1), 1.0, ramp_down)


@torch.no_grad()
def update_average(average: nn.Module, network: nn.Module, step: int) -> None:
    """Move the averaged weights towards the trained ones; early on, the average follows closely."""
    decay = min(_MAX_AVERAGE_DECAY, step / (step + 20))
    for kept, new in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
        if kept.is_floating_point():
            kept.lerp_(new, 1 - decay)
