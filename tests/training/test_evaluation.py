import cv2
import numpy as np
import pytest

from helpers import SquareFinder, marked_picture, shared, write_bars
from in_process import run_here
from pavecam.runtime.detections import Detections
from pavecam.runtime.detector import Detector
from pavecam.training.checkpoint import SHIPPED_CHECKPOINT
from pavecam.training.evaluation import POOLED, evaluate, open_model
from pavecam.training.figures import error_count
from pavecam.training.image_level import Decisions
from pavecam.training.labelled import RDD_CLASSES, LabelledPhoto
from pavecam.training.metrics import score
from pavecam.training.robustness import cross_dataset_test, with_noise

CLASSES = tuple(RDD_CLASSES.values())


def test_average_precision_matches_a_worked_example():
    truth = LabelledPhoto(None, np.float32([[0, 0, 10, 10], [20, 20, 30, 30]]), np.array([1, 1]))
    found = Detections(
        np.float32([[0, 0, 10, 10], [50, 50, 60, 60], [20, 20, 30, 30]]),
        np.float32([0.9, 0.8, 0.7]),
        np.array([1, 1, 1]),
    )
    (only,) = score([truth], [found], CLASSES).classes
    assert (only.name, only.true_boxes) == ("transverse_crack", 2)
    assert only.ap50 == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert only.hit_confidences == pytest.approx((0.9, 0.7))


def test_finding_nothing_scores_zero():
    truth = LabelledPhoto(None, np.float32([[0, 0, 10, 10]]), np.array([1]))
    assert score([truth], [Detections(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int))], CLASSES).map50 == 0


def test_class_folders_are_scored_by_image(tmp_path):
    blank = np.full((192, 320, 3), 50, np.uint8)
    for name, pictures in (
        ("Square", [marked_picture()] * 3 + [blank]),
        ("normal", [marked_picture()] * 2 + [blank] * 4),
    ):
        (tmp_path / name).mkdir()
        for index, picture in enumerate(pictures):
            cv2.imwrite(str(tmp_path / name / f"{index}.png"), picture)
    result = evaluate([tmp_path], SquareFinder())[POOLED]
    assert result.boxes is None
    assert result.images.classes["square"] == Decisions(
        positives=4, precision=3 / 5, recall=3 / 4, f1=2 / 3, accuracy=0.7
    )
    assert (result.images.sound_photos, result.images.boxes_on_sound_photos) == (6, 2)


def test_errors_are_misses_and_false_boxes():
    truth = LabelledPhoto(None, np.float32([[0, 0, 10, 10], [20, 20, 30, 30]]), np.array([1, 1]))
    assert (
        error_count(truth, Detections(np.float32([[0, 0, 10, 9], [20, 20, 30, 30]]), np.ones(2), np.array([1, 2]))) == 2
    )


def test_noise_hits_its_share_of_the_pixels():
    grey = np.full((200, 200, 3), 128, np.uint8)
    assert (with_noise(grey, 0.2, seed=0) != grey).mean() == pytest.approx(0.2, abs=0.01)


def test_a_restored_copy_shows_no_crack(tmp_path):
    for name, picture in (("images", marked_picture()), ("masks", 255 * (marked_picture() == 255).astype(np.uint8))):
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "a.png"), picture)
    assert [each.f1 for each in cross_dataset_test(tmp_path, Detector(SquareFinder())).values()] == [1, 1]


def test_the_command_prints_scores_and_draws_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bars(tmp_path / "bars", 3)
    printed = run_here("evaluate", "bars", "--model", SHIPPED_CHECKPOINT, "--noise", "--figures", "out")
    assert all(
        part in printed for part in ("bars: 3 photos", "mAP50", "image-level F1", "ROC curve", "30% of the pixels")
    )
    drawn = {path.name for path in (tmp_path / "out").iterdir() if cv2.imread(str(path)).std() > 5}
    assert drawn == {"precision-recall.png", "confusion-matrix.png", "roc.png", "worst-errors.jpg", "features.jpg"}


def test_the_shipped_model_reaches_its_accuracy_in_int8(exported):
    folders = sorted(shared("rdd").glob("*/val"))
    shipped, fp32 = (evaluate(folders, open_model(model, "cpu"))[POOLED].boxes.map50 for model in (None, exported))
    assert shipped >= 0.30
    assert shipped >= fp32 - 0.01
