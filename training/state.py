"""The state of one training run: weights, their average, the optimisers and the step."""

import copy
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from ..runtime.errors import InputError
from .batches import Batch
from .checkpoint import read_tensors, write_tensors
from .depthwise import use_quick_gradients
from .layers import Network
from .objective import Objective
from .optimisers import build_optimisers, rate_share, update_average
from .processes import Place
from .recipe import Recipe

_MAX_GRADIENT_NORM = 10.0


class TrainingState:
    def __init__(self, recipe: Recipe, network: Network, place: Place) -> None:
        self.recipe, self.device, self.step = recipe, place.device, 0
        self.mixed_precision = place.has_bfloat16 if recipe.mixed_precision == "auto" else recipe.mixed_precision
        self.network = network.to(self.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        for name in recipe.optimiser.frozen_layers:
            layers = [layer for path, layer in self.network.backbone.named_modules() if path.endswith(f"stages.{name}")]
            if not layers:
                raise InputError(
                    f"frozen_layers names {name!r}, which {recipe.network.backbone} lacks. Use timm's layer names."
                )
            for layer in layers:
                layer.requires_grad_(False).eval()
        for layer in self.network.modules():
            if recipe.optimiser.frozen_statistics and isinstance(layer, torch.nn.BatchNorm2d):
                layer.eval()
        self.average = copy.deepcopy(self.network).requires_grad_(False).eval()
        self.teacher = copy.deepcopy(self.average)  # the average when the phase began
        if self.device.type == "cpu":
            use_quick_gradients(self.network)
        objective = Objective(self.network, recipe.loss, self.mixed_precision)
        self._objective = DistributedDataParallel(objective) if place.count > 1 else objective
        self._optimisers = build_optimisers(self.network, recipe.optimiser, self.mixed_precision)

    def learn(self, batch: Batch) -> dict[str, Tensor]:
        torch.manual_seed(self.recipe.seed + self.step)  # so that a resumed run samples the same regions
        losses = self._objective(batch.to(self.device))
        self.network.zero_grad()
        losses["total"].backward()
        if not torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM).isfinite():
            raise InputError(f"Training diverged at step {self.step + 1}. Lower the recipe's learning rates.")
        share = rate_share(self.step, self.recipe.steps, self.recipe.optimiser.warmup_steps)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = share * group["peak_lr"]
            optimiser.step()
        update_average(self.average, self.network, self.step)
        self.step += 1
        return {name: loss.detach() for name, loss in losses.items()}

    def _networks(self) -> dict[str, Network]:
        return {"network": self.network, "average": self.average, "teacher": self.teacher}

    def save(self, path: Path, fingerprint: str) -> None:
        tensors = {
            f"{role}/{name}": value
            for role, network in self._networks().items()
            for name, value in network.state_dict().items()
        }
        for index, optimiser in enumerate(self._optimisers):
            for weight, state in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser{index}/{weight}/{name}": value for name, value in state.items()}
        write_tensors(path, tensors, {"step": str(self.step), "fingerprint": fingerprint})

    def restore(self, path: Path, fingerprint: str) -> None:
        tensors, metadata = read_tensors(path)
        if metadata.get("fingerprint") != fingerprint:
            raise InputError(
                f"{path.parent} holds a run of another recipe, other data or another number of processes. "
                "Choose a new --out folder."
            )

        def below(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}

        for role, network in self._networks().items():
            network.load_state_dict(below(f"{role}/"))
        for index, optimiser in enumerate(self._optimisers):
            weights = [weight for group in optimiser.param_groups for weight in group["params"]]
            state = {place: below(f"optimiser{index}/{place}/") for place in range(len(weights))}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
            # The fused AdamW walks memory in order, so its moments need their weight's layout.
            for weight in weights:
                for name, value in optimiser.state[weight].items():
                    if value.shape == weight.shape:
                        optimiser.state[weight][name] = torch.empty_like(weight).copy_(value)
        self.step = int(metadata["step"])
