"""A network with its loss, as the one module that a training step calls."""

import torch
from torch import Tensor, nn

from .batches import Batch
from .faster_rcnn import FasterRcnn
from .faster_rcnn_loss import faster_rcnn_loss
from .layers import Network
from .losses import ddacdn_loss
from .recipe import LossWeights


class Objective(nn.Module):
    def __init__(self, network: Network, weights: LossWeights, mixed_precision: bool) -> None:
        super().__init__()
        self.network, self._weights, self._mixed_precision = network, weights, mixed_precision

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The `total`, and its terms by name."""
        with torch.autocast(batch.images.device.type, torch.bfloat16, enabled=self._mixed_precision):
            if isinstance(self.network, FasterRcnn):  # its second stage learns from regions that the labels pick
                return faster_rcnn_loss(self.network, batch, self._weights)._asdict()
            predictions, features = self.network(batch.images)
        return ddacdn_loss(predictions, features, batch, self._weights)._asdict()
