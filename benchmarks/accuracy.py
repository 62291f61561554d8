"""Scores the CSV that `pavecam detect` writes for labelled photos, for each precision of the shipped checkpoint."""

import argparse
import csv
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx

from pavecam.calibration.half_arithmetic import with_half_rounding
from pavecam.runtime.detections import Detections
from pavecam.runtime.model_info import SHIPPED_GPU_MODEL, SHIPPED_MODEL
from pavecam.training.datasets.reader import read_labelled
from pavecam.training.labelled import RDD_CLASSES
from pavecam.training.metrics import MAP_THRESHOLD, score

PAVECAM = Path(sys.executable).with_name("pavecam")
CLASSES = list(RDD_CLASSES.values())


def pavecam(*arguments: object) -> None:
    subprocess.run([PAVECAM, *map(str, arguments)], check=True, stdout=sys.stderr)


def map50(photos, table: Path) -> float:
    boxes = defaultdict(list)
    with table.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            numbers = [float(row[name]) for name in ("x1", "y1", "x2", "y2", "confidence")]
            boxes[Path(row["path"])].append([*numbers, CLASSES.index(row["class"])])
    arrays = (np.array(boxes[photo.path]).reshape(-1, 6) for photo in photos)
    return score(
        photos, [Detections(each[:, :4], each[:, 4], each[:, 5].astype(int)) for each in arrays], CLASSES
    ).map50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds SUBSET/train and SUBSET/val")
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"))
    options = parser.parse_args()
    work, validation = options.work, sorted(options.data.glob("*/val"))
    photos = [photo for folder in validation for photo in read_labelled(folder, CLASSES)]
    pavecam("export", "--out", work / "fp32.onnx")
    training = [part for folder in sorted(options.data.glob("*/train")) for part in ("--images", folder)]
    pavecam("calibrate", "precision", work / "fp32.onnx", *training, "--precision", "int8", "--out", work / "int8.onnx")
    onnx.save(with_half_rounding(onnx.load(SHIPPED_GPU_MODEL)), work / "fp16.onnx")

    everything = ["--threshold", MAP_THRESHOLD]
    print(f"| Model | mAP50 on {len(photos)} photos |\n|---|---|")
    for name, model, threshold in (
        ("FP32", work / "fp32.onnx", everything),
        ("FP16, with its rounding", work / "fp16.onnx", everything),
        ("INT8 for TensorRT", work / "int8.onnx", everything),
        ("INT8 for CPUs", SHIPPED_MODEL, everything),
        ("INT8 for CPUs, above its default thresholds only", SHIPPED_MODEL, []),
    ):
        pavecam("detect", *validation, "--model", model, "--backend", "cpu", *threshold, "--out", work / "found.csv")
        print(f"| {name} | {map50(photos, work / 'found.csv'):.4f} |", flush=True)


if __name__ == "__main__":
    main()
