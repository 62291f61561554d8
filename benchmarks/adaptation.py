"""What `pavecam adapt` gains with each kind of label, from a checkpoint that has never seen the camera."""

import argparse
import shutil
from pathlib import Path

import numpy as np

from pavecam.training.adaptation import adapt
from pavecam.training.datasets.reader import read_labelled
from pavecam.training.evaluation import POOLED, evaluate, open_model
from pavecam.training.labelled import RDD_CLASSES
from pavecam.training.picking import pick

CLASSES = tuple(RDD_CLASSES.values())
BOXED = 100


def with_boxes(train: Path, names: list[str], folder: Path) -> Path:
    folder.mkdir()
    for name in sorted(names):
        shutil.copy(train / "images" / name, folder)
        shutil.copy(train / "annotations" / Path(name).with_suffix(".xml"), folder)
    return folder


def in_class_folders(photos, folder: Path) -> Path:
    for photo in photos:
        if len(shown := {CLASSES[class_id] for class_id in photo.class_ids} or {"normal"}) == 1:
            (folder / min(shown)).mkdir(parents=True, exist_ok=True)
            shutil.copy(photo.path, folder / min(shown))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drone", type=Path, help="holds China_Drone's train and val")
    parser.add_argument("checkpoint", type=Path, help="the ablation's source-only checkpoint")
    parser.add_argument("--work", type=Path, default=Path("runs/adaptation"), help="a new folder")
    options = parser.parse_args()
    train, work = options.drone / "train", options.work
    work.mkdir(parents=True)
    photos = read_labelled(train, CLASSES)
    at_random = np.random.default_rng(0).choice([photo.path.name for photo in photos], BOXED, replace=False).tolist()
    picked = [
        path.name.partition("-")[2] for path in pick([train / "images"], work / "pick", BOXED, options.checkpoint)
    ]

    def map50(checkpoint: Path) -> float:
        return evaluate([options.drone / "val"], open_model(checkpoint))[POOLED].boxes.map50

    print(
        "| Labels | Its own held-out score | Kept | mAP50 of the new model on the validation photos |\n"
        + "|---" * 4
        + "|"
    )
    print(f"| Before | | | {map50(options.checkpoint):.3f} |", flush=True)
    for name, folder in (
        ("None", train / "images"),
        ("Class folders", in_class_folders(photos, work / "classes")),
        (f"Boxes on {BOXED} photos from `pick`", with_boxes(train, picked, work / "picked")),
        (f"Boxes on {BOXED} random photos", with_boxes(train, at_random, work / "random")),
    ):
        out = work / f"adapted-{folder.name}"
        result = adapt([folder], out, model=options.checkpoint, top_down=True)
        scores, kept = (
            f"{result.measure} {result.before:.3f} to {result.after:.3f}",
            "new" if result.improved else "old",
        )
        print(f"| {name} | {scores} | {kept} | {map50(out / 'run' / 'model.safetensors'):.3f} |", flush=True)


if __name__ == "__main__":
    main()
