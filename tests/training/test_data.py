import logging

import cv2
import numpy as np
import pytest

from helpers import write_bars, write_voc
from pavecam.runtime.detections import Detections
from pavecam.runtime.errors import InputError
from pavecam.training.augment import Sample, classes_after_quarter_turn, mosaic, quarter_turn, vary
from pavecam.training.labelled import RDD_CLASSES, LabelledPhoto
from pavecam.training.metrics import score
from pavecam.training.voc import read_voc

CLASSES = tuple(RDD_CLASSES.values())


@pytest.fixture
def annotation(tmp_path):
    for name in ("JPEGImages", "Annotations"):
        (tmp_path / name).mkdir()
    cv2.imwrite(str(tmp_path / "JPEGImages" / "a.JPG"), np.zeros((100, 200, 3), np.uint8))
    return tmp_path / "Annotations" / "a.xml"


def test_voc_boxes_are_scaled_to_the_photo_and_the_rest_counted(annotation, tmp_path, caplog):
    objects = [
        ("d10", (20, 40, 100.5, 60)),
        (" Pothole ", (500, 10, 380, 0)),
        ("D44", (1, 1, 9, 9)),
        ("D00", (5, 5, 5, 50)),
    ]
    write_voc(annotation, (400, 200), objects)
    with caplog.at_level(logging.INFO):
        (photo,) = read_voc(tmp_path, CLASSES)
    assert photo.boxes_px.tolist() == [[10, 20, 50.25, 30], [190, 0, 200, 5]]
    assert photo.class_ids.tolist() == [1, 3]
    assert "1 D44 boxes, 1 boxes without area" in caplog.text


@pytest.mark.parametrize(
    ("size", "box", "cause"),
    [
        ((200, 100), ("1,5", 1, 9, 9), "xmin> is '1,5'"),
        ((200, 100), ("<", 1, 9, 9), "not plain XML"),
        ((100, 200), (1, 1, 9, 9), "on its side"),
    ],
)
def test_a_doubtful_annotation_is_refused_by_name(annotation, tmp_path, size, box, cause):
    write_voc(annotation, size, [("D00", box)])
    with pytest.raises(InputError, match=f"a.xml.*{cause}"):
        read_voc(tmp_path, CLASSES)


def test_photos_of_the_same_name_go_with_the_nearest_annotation(tmp_path):
    for seed, name in enumerate(("north", "south")):
        write_bars(tmp_path / name, 1, seed)
    assert [photo.path.parent.name for photo in read_voc(tmp_path, CLASSES)] == ["north", "south"]


def test_a_quarter_turn_makes_a_longitudinal_crack_transverse():
    bgr = np.arange(60 * 40 * 3).reshape(60, 40, 3).astype(np.uint8)
    turned = quarter_turn(
        Sample(bgr, np.float32([[2, 10, 6, 55]] * 2), np.array([0, 3])), classes_after_quarter_turn(CLASSES)
    )
    assert np.array_equal(turned.bgr, np.rot90(bgr, -1))
    assert turned.boxes_px[0].tolist() == [5, 2, 50, 6]
    assert turned.class_ids.tolist() == [1, 3]
    assert classes_after_quarter_turn(["longitudinal_crack"]) is None


@pytest.mark.parametrize("seed", range(20))
def test_boxes_follow_their_pixels_through_every_augmentation(tmp_path, seed):
    bgr, rng = np.full((120, 160, 3), 60, np.uint8), np.random.default_rng(seed)
    bgr[30:90, 90:110] = 255
    cv2.imwrite(str(tmp_path / "a.png"), bgr)
    photo = LabelledPhoto(tmp_path / "a.png", np.float32([[90, 30, 110, 90]]), np.array([0]), top_down=True)
    sizes = [(150, 160), (170, 160), (150, 180), (170, 180)]
    sample = mosaic([vary(photo, size, 110, classes_after_quarter_turn(CLASSES), rng) for size in sizes])
    assert len(sample.boxes_px) == 4
    for (x1, y1, x2, y2), class_id in zip(np.rint(sample.boxes_px).astype(int), sample.class_ids, strict=True):
        assert sample.bgr[y1 + 2 : y2 - 2, x1 + 2 : x2 - 2].min() > 135
        assert class_id == (x2 - x1 > y2 - y1)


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
    assert (only.best_f1, only.best_f1_threshold) == pytest.approx((0.8, 0.7))


def test_finding_nothing_scores_zero():
    truth = LabelledPhoto(None, np.float32([[0, 0, 10, 10]]), np.array([1]))
    assert score([truth], [Detections(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int))], CLASSES).map50 == 0
