"""Compares Otsu's thresholding, Faster R-CNNs and the shipped DDACDN on the same validation photos."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from pavecam.runtime.backend import Backend
from pavecam.runtime.model_info import ModelInfo
from pavecam.training.datasets.reader import read_labelled
from pavecam.training.evaluation import Evaluation, open_model
from pavecam.training.image_level import Decisions
from pavecam.training.labelled import RDD_CLASSES

CLASSES = tuple(RDD_CLASSES.values())


class Otsu(Backend):
    """Boxes the patches that Otsu's threshold finds darker than their surroundings, and names them by shape."""

    device = "OpenCV"
    info = ModelInfo(
        classes=CLASSES, thresholds=(0.25,) * 4, side_px=480, apage_patch_px=None, provenance={"training": "none"}
    )

    def run(self, image):
        darkness = cv2.morphologyEx(cv2.GaussianBlur(image[..., 0], (5, 5), 0), cv2.MORPH_BLACKHAT, np.ones((15, 15)))
        _, dark = cv2.threshold(darkness, 0, 1, cv2.THRESH_OTSU)
        left, top, width, height, area = cv2.connectedComponentsWithStats(dark)[2][1:].T
        shapes = np.select([height > 2 * width, width > 2 * height, area < 0.4 * width * height], [0, 1, 2], 3)
        scores = np.eye(4)[shapes] * (np.maximum(width, height) / max(dark.shape))[:, None]
        return np.float32([left, top, left + width, top + height]).T, np.float32(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds SUBSET/val")
    parser.add_argument("models", type=Path, nargs="*", help="exported models")
    options = parser.parse_args()
    photos = [photo for folder in sorted(options.data.glob("*/val")) for photo in read_labelled(folder, CLASSES)]
    damaged = np.array([len(photo.class_ids) > 0 for photo in photos])
    print("| Method | Precision | Recall | F1 | F1, any damage | Accuracy | mAP50 | Photos a second | Training |")
    print("|---" * 9 + "|")
    methods = {"Otsu": Otsu()} | {path.stem: open_model(path, "cpu") for path in options.models}
    for name, backend in (methods | {"DDACDN": open_model(None, "cpu")}).items():
        started_s = time.perf_counter()
        scores = Evaluation.of(photos, backend)
        rate = len(photos) / (time.perf_counter() - started_s)
        scores = scores.with_thresholds(scores.best_thresholds())
        means = np.mean([(each.precision, each.recall, each.f1) for each in scores.images.classes.values()], axis=0)
        any_f1 = Decisions.of(damaged, np.array([len(each) > 0 for each in scores.found])).f1
        ratios = " | ".join(f"{each:.3f}" for each in (*means, any_f1, scores.confusion.accuracy, scores.boxes.map50))
        print(f"| {name} | {ratios} | {rate:.0f} | {backend.info.provenance['training']} |", flush=True)


if __name__ == "__main__":
    main()
