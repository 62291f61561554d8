"""Table 1: how far each of five enhancements moves a photo from its original."""

import csv
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ...runtime.apage import clahe
from ...runtime.preprocess import Image
from .filters import equalise, fuzzy_equalise, log_transform, sharpen

ENHANCEMENTS: dict[str, Callable[[Image], Image]] = {
    "sharpening": sharpen,
    "log transformation": log_transform,
    "dynamic fuzzy histogram equalisation": fuzzy_equalise,
    "adaptive histogram equalisation": clahe,
    "histogram equalisation": equalise,
}
MEASURES = ("mse", "psnr_db", "snr_db", "ssim")
_ROUNDING_POWER = 1 / 12  # of whole levels; as a floor, it keeps an unchanged or black photo's decibels finite
_SSIM_WINDOW_PX, _SSIM_SIGMA_PX = 11, 1.5
_SSIM_C1, _SSIM_C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2

Scores = NDArray[np.float64]
"""A row for each of `ENHANCEMENTS`, and a column for each of `MEASURES`."""


@dataclass(frozen=True)
class Comparison:
    means: Scores
    deviations: Scores

    @classmethod
    def of(cls, by_photo: Sequence[Scores]) -> "Comparison":
        return cls(np.mean(by_photo, axis=0), np.std(by_photo, axis=0))

    def write_csv(self, path: Path) -> None:
        values = np.dstack([self.means, self.deviations]).reshape(len(ENHANCEMENTS), -1).round(4).tolist()
        with path.open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(["method", *(f"{measure}_{kind}" for measure in MEASURES for kind in ("mean", "sd"))])
            table.writerows([name, *row] for name, row in zip(ENHANCEMENTS, values, strict=True))


def score_enhancements(grey: Image) -> Scores:
    return np.array([measures(grey, enhance(grey)) for enhance in ENHANCEMENTS.values()])


def measures(original: Image, enhanced: Image) -> tuple[float, float, float, float]:
    """`MEASURES`, with the original as the signal and the change as the noise."""
    mse = cv2.norm(original, enhanced, cv2.NORM_L2SQR) / original.size
    power = max(cv2.norm(original, cv2.NORM_L2SQR) / original.size, _ROUNDING_POWER)
    noise = max(mse, _ROUNDING_POWER)
    return mse, 10 * math.log10(255**2 / noise), 10 * math.log10(power / noise), ssim(original, enhanced)


def ssim(first: Image, second: Image) -> float:
    """Structural similarity, over the Gaussian windows that lie wholly inside the picture."""
    x, y = first.astype(np.float64), second.astype(np.float64)
    mean_x, mean_y, squares, product = (
        cv2.GaussianBlur(each, (_SSIM_WINDOW_PX,) * 2, _SSIM_SIGMA_PX) for each in (x, y, x * x + y * y, x * y)
    )
    mean_product, mean_squares = mean_x * mean_y, mean_x**2 + mean_y**2
    luminance = (2 * mean_product + _SSIM_C1) / (mean_squares + _SSIM_C1)
    structure = (2 * (product - mean_product) + _SSIM_C2) / (squares - mean_squares + _SSIM_C2)
    rim = min(_SSIM_WINDOW_PX, min(x.shape) - 1) // 2
    return float((luminance * structure)[rim : x.shape[0] - rim, rim : x.shape[1] - rim].mean())
