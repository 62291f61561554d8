"""The filters of sections 3.1 and 3.2 of the multi-tasking Faster R-CNN paper, on grey pictures."""

from itertools import pairwise

import cv2
import numpy as np

from ...runtime.preprocess import Image

_SHARPEN_AMOUNT, _SHARPEN_SIGMA_PX = 1.5, 1.0
_WIENER_WINDOW_PX = (5, 5)
_FUZZY_MEMBERSHIP = np.array([1, 2, 3, 4, 3, 2, 1]) / 16
_LEVELS = np.arange(256)


def sharpen(grey: Image) -> Image:
    """Unsharp masking."""
    blurred = cv2.GaussianBlur(grey, (0, 0), _SHARPEN_SIGMA_PX)
    return np.asarray(cv2.addWeighted(grey, 1 + _SHARPEN_AMOUNT, blurred, -_SHARPEN_AMOUNT, 0))


def wiener(grey: Image) -> Image:
    """The adaptive filter, which takes the mean of the local variances for the noise."""
    levels = grey.astype(np.float32)
    mean = cv2.blur(levels, _WIENER_WINDOW_PX)
    variance = cv2.blur(levels * levels, _WIENER_WINDOW_PX) - mean * mean
    noise = max(float(variance.mean()), 1e-6)
    return np.asarray(np.rint(mean + (1 - noise / np.maximum(variance, noise)) * (levels - mean)), np.uint8)


def log_transform(grey: Image) -> Image:
    """Equation 1, with the constant that keeps white white."""
    return np.asarray(np.rint(255 * np.log1p(_LEVELS) / np.log(256)).astype(np.uint8)[grey])


def fuzzy_equalise(grey: Image) -> Image:
    """Equalise between each two peaks of the fuzzy histogram, then restore the mean brightness.

    Each part gets a share of the levels by its width times the logarithm of its pixel count.
    """
    darkest, brightest = int(grey.min()), int(grey.max())
    if darkest == brightest:
        return grey
    counts = np.bincount(grey.ravel(), minlength=256)
    fuzzy = np.convolve(counts, _FUZZY_MEMBERSHIP, "same")
    peaks = 1 + np.flatnonzero((fuzzy[1:-1] > fuzzy[:-2]) & (fuzzy[1:-1] >= fuzzy[2:]))
    bounds = [darkest, *(peaks[(darkest <= peaks) & (peaks < brightest)] + 1), brightest + 1]
    steps = np.zeros(256)
    for start, stop in pairwise(bounds):
        pixels = fuzzy[start:stop].sum()
        steps[start:stop] = fuzzy[start:stop] / pixels * (stop - start) * np.log1p(pixels)
    levels = np.cumsum(steps)
    levels *= (counts @ _LEVELS) / (counts @ levels)
    return np.asarray(np.rint(levels).clip(0, 255).astype(np.uint8)[grey])


def equalise(grey: Image) -> Image:
    return np.asarray(cv2.equalizeHist(grey))
