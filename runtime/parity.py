"""Checking a back end against ONNX Runtime on the CPU before it is trusted."""

from collections.abc import Callable

import cv2
import numpy as np

from .backend import Backend, RawOutput
from .errors import BackendError
from .preprocess import Image, Size, network_input

# Correct runtimes round differently in every layer: emulated on a CPU, by up to 0.04 in FP16 and 0.25
# in INT8. The results for another picture differ by more than 1.
TOLERANCES = {"fp32": 0.01, "fp16": 0.1, "int8": 0.5, "int8-cpu": 0.5}
_SCORE_FLOOR = 1e-3
_STRONGEST = 10  # detections come from too few cells for a percentile to see them


def probe_image(size: Size, seed: int, apage_patch_px: int | None) -> Image:
    """Grain with dark, wandering lines, so that some cells answer strongly."""
    rng = np.random.default_rng(seed)
    ycrcb = rng.integers((105, 124, 124), (135, 132, 132), (size[1], size[0], 3), np.uint8)
    for drift in ((0, 6), (6, 0), (0, 0)):
        course = rng.random(2) * size / 2 + np.cumsum(rng.normal(drift, 3, (40, 2)), axis=0)
        cv2.polylines(ycrcb, [course.astype(np.int32)], False, (50, 128, 128), 2)
    return network_input(ycrcb, apage_patch_px)


def difference(got: RawOutput, expected: RawOutput) -> float:
    """The worst relative error among the strongest cells, or the 99th percentile of all, whichever is larger."""
    if any(a.shape != b.shape or not np.isfinite(a).all() for a, b in zip(got, expected, strict=True)):
        return float("inf")
    sides_px = np.tile(expected[0][:, 2:] - expected[0][:, :2], 2)
    box_errors = np.abs(got[0] - expected[0]) / np.maximum(sides_px, 1)
    higher = np.maximum(got[1], expected[1])
    score_errors = np.abs(got[1] - expected[1]) / (higher + _SCORE_FLOOR)
    cells, classes = np.unravel_index(np.argsort(higher, axis=None)[-_STRONGEST:], higher.shape)
    strongest = max(box_errors[cells].max(), score_errors[cells, classes].max())
    return float(max(strongest, np.percentile(box_errors, 99), np.percentile(score_errors, 99)))


def check_parity(run: Callable[[Image], RawOutput], reference: Backend, size: Size) -> None:
    """Three different pictures, because a back end may run its first, second and later frames differently."""
    for seed in range(3):
        image = probe_image(size, seed, reference.info.apage_patch_px)
        error = difference(run(image), reference.run(image))
        if not error <= TOLERANCES[reference.info.precision]:
            raise BackendError(f"its results differ from the CPU's by {error:.1%}")
