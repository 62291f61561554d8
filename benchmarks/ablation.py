"""The paper's ablation, with RDD's vehicle views as the source and China_Drone as the target.

Every arm starts from one network trained on the source alone, and gets the same further steps.
Finished runs are kept in --work, so the command can be given again after a stop.
"""

import argparse
import copy
import dataclasses
import json
import statistics
from pathlib import Path

import numpy as np
import torch

from pavecam.runtime.apage import clahe
from pavecam.runtime.progress import silent
from pavecam.training.allocator import keep_freed_memory
from pavecam.training.batches import Batches
from pavecam.training.checkpoint import Checkpoint
from pavecam.training.evaluation import Evaluation
from pavecam.training.labelled import LabelledPhoto
from pavecam.training.loop import stretches
from pavecam.training.processes import joined
from pavecam.training.recipe import RECIPES, Recipe, read_recipe
from pavecam.training.state import TrainingState
from pavecam.training.torch_backend import TorchBackend
from pavecam.training.trainer import CHECKPOINT_NAME, Photos, read_folders, train_on

SIDE_PX, PATCH_PX, BOXED_A_CLASS = 288, 64, 50
# The boxed target photos are a sixteenth of the pool, so pooling gives them one picture of a batch.
POOLED = {"target_batch_size": 1, "target_by_class": False, "loss": {"beta": (0, 0, 0)}}
ARMS = {
    "source only": {"apage_patch_px": False},
    "baseline": POOLED | {"apage_patch_px": False},
    "+CLAHE": POOLED | {"apage_patch_px": False},
    "+APAGE": POOLED,
    "DDACDN without MK-MMD": {"loss": {"beta": (0, 0, 0)}},
    "DDACDN": {},
    "unshared weights": {},
    "DDACDN + image-level labels": {},
}
REPEATED = ("baseline", "DDACDN + image-level labels")


def with_clahe(ycrcb):
    ycrcb[..., 0] = clahe(ycrcb[..., 0].copy())
    return ycrcb


class TwoBackbones(torch.nn.Module):
    """One for the source's pictures, which come first in training, and one for the target's."""

    def __init__(self, backbone, source_count):
        super().__init__()
        self.branches = torch.nn.ModuleList([backbone, copy.deepcopy(backbone)])
        self.source_count = source_count

    def forward(self, images):
        source, target = self.branches
        if not self.training:
            return target(images)
        halves = source(images[: self.source_count]), target(images[self.source_count :])
        return [torch.cat(scale) for scale in zip(*halves, strict=True)]


def recipe_of(steps, seed=0, self_label=False, **keys):
    phase = {"side_px": SIDE_PX, "mosaic_share": 0.3, "zoom": (0.85, 1.3)}
    rates = {"learning_rate": 1.5e-3, "backbone_learning_rate": 1.2e-3, "warmup_steps": 30}
    return Recipe.model_validate(
        {
            "source": [{"path": "."}],
            "seed": seed,
            "side_px": SIDE_PX,
            "apage_patch_px": PATCH_PX,
            "apage_on_source": False,
            "optimiser": rates | {"frozen_layers": ["conv_stem", "bn1", "blocks.0"]},
            "phase": [phase | {"steps": steps // 3, "self_label": self_label and third > 0} for third in range(3)],
        }
        | keys
    )


def boxed_and_others(target, seed):
    """Each class, the rarest first, takes up to `BOXED_A_CLASS` of the photos that show it."""
    shuffled = [target[index] for index in np.random.default_rng(seed).permutation(len(target))]
    boxed = {}
    for class_id in np.argsort(np.bincount(np.concatenate([photo.class_ids for photo in target]))):
        showing = [photo for photo in shuffled if class_id in photo.class_ids and photo.path not in boxed]
        boxed |= {photo.path: photo for photo in showing[:BOXED_A_CLASS]}
    others = [
        LabelledPhoto(photo.path, photo.boxes_px[:0], np.unique(photo.class_ids), photo.top_down, "classes")
        for photo in target
        if photo.path not in boxed
    ]
    return list(boxed.values()), others


def run_arm(arm, seed, steps, start, photos):
    weak = arm.endswith("labels")
    recipe, network = recipe_of(steps, seed + 1, weak, **ARMS[arm]), Checkpoint.load(start).network
    boxed, others = boxed_and_others(photos.target, seed)
    with joined() as place:
        batches = Batches(recipe, photos.source, [] if arm == "source only" else boxed + others * weak, place)
        if arm == "unshared weights":
            network.backbone = TwoBackbones(network.backbone, recipe.batch_size - recipe.target_batch_size)
        state = TrainingState(recipe, network, place)
        backend = TorchBackend(Checkpoint(state.average, recipe.network, recipe.model_info({})))
        if arm == "+CLAHE":
            batches.enhance = with_clahe
            backend.run_planes = lambda planes, size: backend.run(with_clahe(planes.ycrcb(size)))
        for _ in stretches(state, batches, place, silent):
            pass
    scored = Evaluation.of(photos.validation, backend)
    scored = scored.with_thresholds(scored.best_thresholds())
    return {
        "f1": scored.images.mean_f1,
        "map50": scored.boxes.map50,
        "class_f1": [each.f1 for each in scored.images.classes.values()],
    }


def spread(values):
    mean = f"{statistics.mean(values):.3f}"
    return mean if len(values) == 1 else f"{mean} ({min(values):.3f} to {max(values):.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rdd", type=Path, help="holds SUBSET/train and SUBSET/val")
    parser.add_argument("--work", type=Path, default=Path("runs/ablation"))
    parser.add_argument("--source-steps", type=int, default=1200)
    parser.add_argument("--steps", type=int, default=450)
    parser.add_argument("--seeds", type=int, default=3, help="for the baseline and the last arm")
    options = parser.parse_args()
    keep_freed_memory()
    shipped = read_recipe(RECIPES / "shipped.toml")
    folders = shipped.source, shipped.target, [each for each in shipped.validation if "Drone" in each.path]
    photos = Photos(*(read_folders(each, options.rdd, shipped.classes) for each in folders))
    start = options.work / f"source-{options.source_steps}"
    first = recipe_of(options.source_steps, start_from="imagenet", apage_patch_px=False)
    train_on(first, dataclasses.replace(photos, target=[], validation=[]), start, start)

    print(
        "| Arm | Mean image-level F1 | Longitudinal | Transverse | Alligator | Pothole | mAP50 |" + "\n|" + "---|" * 7
    )
    for arm in ARMS:
        results = []
        for seed in range(options.seeds if arm in REPEATED else 1):
            kept = start / f"{arm}-{options.steps}-{seed}.json"
            if not kept.exists():
                kept.write_text(json.dumps(run_arm(arm, seed, options.steps, start / CHECKPOINT_NAME, photos)))
            results.append(json.loads(kept.read_text()))
        by_class = [f"{mean:.2f}" for mean in np.mean([each["class_f1"] for each in results], axis=0)]
        f1, map50 = (spread([each[key] for each in results]) for key in ("f1", "map50"))
        print("|", " | ".join([arm, f1, *by_class, map50]), "|", flush=True)


if __name__ == "__main__":
    main()
