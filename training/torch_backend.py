"""Running a checkpoint through the runtime's detector, without exporting it."""

import torch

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
            predictions, _ = self._network(torch.from_numpy(image)[None].to(self._device))
        return predictions.boxes_px[0].cpu().numpy(), predictions.scores()[0].cpu().numpy()
