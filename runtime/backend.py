"""What the detector needs from anything that runs a network."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from .model_info import ModelInfo
from .pictures import Planes
from .preprocess import Image, Size

RawOutput = tuple[NDArray[np.float32], ...]
"""Each cell's box in the input's pixels, and its score for each class.

A Faster R-CNN gives its regions', and then the whole picture's chance of each class and of no damage.
"""


class Backend(ABC):
    """Its methods are safe to call from several threads at once."""

    info: ModelInfo
    device: str
    """What the network really runs on, in words for the user."""

    @abstractmethod
    def run(self, image: Image) -> RawOutput:
        """Run the network on a finished input."""

    def run_planes(self, planes: Planes, size: Size) -> RawOutput:
        """Resize and enhance a picture, then run the network on it."""
        return self.run(self.info.enhance(planes.ycrcb(size)))
