"""What the detector needs from anything that runs a network."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .model_info import ModelInfo
from .preprocess import Image

RawOutput = tuple[NDArray[np.float32], NDArray[np.float32]]
"""Each cell's box in the input's pixels, and its score for each class."""


class Backend(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    @property
    def device(self) -> str:
        """What the network really runs on, in words for the user."""

    def run(self, image: Image) -> RawOutput:
        """Safe to call from several threads at once."""
