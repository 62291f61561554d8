"""Running a checkpoint through the runtime's detector, without exporting it."""

import numpy as np
import torch
from numpy.typing import NDArray

from ..runtime.backend import Backend, RawOutput
from ..runtime.preprocess import Image
from .checkpoint import Checkpoint


class TorchBackend(Backend):
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.info, self._network = checkpoint.info, checkpoint.network
        self._device = next(self._network.parameters()).device
        self.device = f"torch on {self._device.type.upper()}"

    def run(self, image: Image) -> RawOutput:
        with torch.inference_mode():
            outputs = self._network.outputs(torch.from_numpy(image)[None].to(self._device))
        return tuple(each[0].cpu().numpy() for each in outputs)

    def feature_strengths(self, image: Image) -> list[NDArray[np.float32]]:
        """At each of the backbone's scales, how far each cell's features lie from the picture's mean."""
        with torch.inference_mode():
            scales = self._network.backbone(torch.from_numpy(image)[None].to(self._device))
        return [(scale - scale.mean(dim=(2, 3), keepdim=True))[0].norm(dim=0).cpu().numpy() for scale in scales]
