"""Adaptive Patch Augmentation and Global Equalization (APAGE), section III-B of the DDACDN paper."""

import cv2
import numpy as np
from numpy.typing import NDArray

PAPER_PATCH_PX = 100
GAMMAS = np.arange(5, 21) / 10
GAMMA_TABLES = np.rint(255 * (np.arange(256) / 255) ** GAMMAS[:, None]).astype(np.uint8)
CLAHE_CLIP_LIMIT = 2.0
CLAHE_TILES = 8  # across, and down

_LEVELS_AND_SQUARES = np.vstack([GAMMA_TABLES, GAMMA_TABLES.astype(np.float64) ** 2])


def best_gammas(histograms: NDArray[np.float32]) -> NDArray[np.intp]:
    """Index of the gamma that maximises each patch's variance; the lowest gamma wins a tie.

    A gamma curve is a lookup table, so a patch's moments after it follow from its histogram.
    They are whole numbers, so no rounding can decide a near tie.
    """
    counts = histograms.astype(np.float64)
    # A product for each patch, because one large one would wake BLAS's pool of spinning threads.
    moments = (counts[:, None] @ _LEVELS_AND_SQUARES.T)[:, 0].astype(np.int64)
    sums, square_sums = moments[:, : len(GAMMAS)], moments[:, len(GAMMAS) :]
    pixels = counts.sum(axis=1, keepdims=True).astype(np.int64)
    return np.asarray(np.argmax(pixels * square_sums - sums**2, axis=1))


def augment_patches(grey: NDArray[np.uint8], patch_px: int = PAPER_PATCH_PX) -> NDArray[np.uint8]:
    """Give each patch its best gamma. Patches at the right and bottom edges may be smaller."""
    corrected = grey.copy()
    patches = [
        corrected[top : top + patch_px, left : left + patch_px]
        for top in range(0, grey.shape[0], patch_px)
        for left in range(0, grey.shape[1], patch_px)
    ]
    histograms = np.array([cv2.calcHist([patch], [0], None, [256], [0, 256]) for patch in patches], np.float32)
    for patch, gamma in zip(patches, best_gammas(histograms.reshape(-1, 256)), strict=True):
        cv2.LUT(patch, GAMMA_TABLES[gamma], dst=patch)
    return corrected


def clahe(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    # A CLAHE object holds scratch buffers, so threads cannot share one.
    return np.asarray(cv2.createCLAHE(CLAHE_CLIP_LIMIT, (CLAHE_TILES, CLAHE_TILES)).apply(grey))


def apage(image: NDArray[np.uint8], patch_px: int = PAPER_PATCH_PX) -> NDArray[np.uint8]:
    """Even out the lighting of a grey or BGR image. Colour goes through luma and keeps its chroma."""
    if image.ndim == 3:
        ycrcb = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb), np.uint8)
        ycrcb[..., 0] = apage(ycrcb[..., 0], patch_px)
        return np.asarray(cv2.cvtColor(ycrcb, cv2.COLOR_YCrCb2BGR))
    return clahe(augment_patches(image, patch_px))
