import shutil

import numpy as np
import pytest

from helpers import shared
from in_process import run_here
from pavecam.runtime.detections import Detections
from pavecam.runtime.model_info import SHIPPED_MODEL, ModelInfo
from pavecam.runtime.photos import photos_in
from pavecam.training.checkpoint import SHIPPED_CHECKPOINT
from pavecam.training.evaluation import Evaluation, evaluate, open_model
from pavecam.training.labelled import LabelledPhoto

INFO = ModelInfo(classes=("crack", "pothole"), thresholds=(0.25, 0.33), side_px=96, apage_patch_px=None)
BOX = np.float32([[0, 0, 10, 10]])


def evaluation(damaged, sound, labels="boxes"):
    """One box on each photo, with these confidences."""
    photos = [LabelledPhoto(None, BOX, np.array([0]), labels=labels)] * len(damaged)
    photos += [LabelledPhoto(None, BOX[:0], np.zeros(0, int), labels=labels)] * len(sound)
    return Evaluation(photos, [Detections(BOX, np.float32([each]), np.array([0])) for each in damaged + sound], INFO)


@pytest.mark.parametrize("labels", ["boxes", "classes"])
def test_a_threshold_lies_midway_where_f1_is_best(labels):
    assert evaluation([0.9, 0.6, 0.1], [0.4, 0.3, 0.2], labels).best_thresholds() == pytest.approx(
        (0.5, 0.33), abs=0.01
    )


def test_sound_road_can_be_held_to_one_box_in_twenty_photos():
    scored = evaluation([0.9] * 50 + [0.5] * 50, [0.7] * 5 + [0.6] * 5 + [0.1] * 90)
    tuned = scored.with_thresholds(scored.best_thresholds(0.05))
    assert scored.with_thresholds(scored.best_thresholds()).images.boxes_on_sound_photos == 10
    assert tuned.images.boxes_on_sound_photos <= 5
    assert tuned.images.classes["crack"].recall == 0.5


def test_image_level_map_matches_a_worked_example():
    scored = evaluation([0.9, 0.5], [0.7, 0.1], "classes")
    assert scored.headline == ("image-level mAP", pytest.approx((1 + 2 / 3) / 2))


@pytest.mark.parametrize("model", [SHIPPED_MODEL, SHIPPED_CHECKPOINT], ids=lambda path: path.suffix)
def test_evaluate_stores_the_thresholds_that_it_picks(tmp_path, model):
    folder, out = tmp_path / "photos", tmp_path / f"tuned{model.suffix}"
    for name, photo in zip(
        ("D00", "D10", "normal") * 3, photos_in(shared("rdd") / "China_Drone" / "val"), strict=False
    ):
        (folder / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, folder / name)
    run_here("evaluate", folder, "--model", model, "--backend", "cpu", "--tuned", out)
    old = open_model(model, "cpu")
    picked = evaluate([folder], old)[str(folder)].best_thresholds()
    assert open_model(out, "cpu").info == old.info.model_copy(update={"thresholds": picked})
    assert picked != old.info.thresholds
