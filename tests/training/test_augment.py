import cv2
import numpy as np
import pytest

from pavecam.training.augment import Sample, classes_after_quarter_turn, mosaic, quarter_turn, vary
from pavecam.training.labelled import RDD_CLASSES

CLASSES = tuple(RDD_CLASSES.values())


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
def test_boxes_follow_their_pixels_through_every_augmentation(seed):
    bgr, rng = np.full((120, 160, 3), 60, np.uint8), np.random.default_rng(seed)
    cv2.ellipse(bgr, (100, 60), (12, 30), 0, 0, 360, (255, 255, 255), cv2.FILLED)
    photo, turned_classes = (
        Sample(bgr, np.float32([[88, 30, 113, 91]]), np.array([0])),
        classes_after_quarter_turn(CLASSES),
    )
    views = [((150, 160), 110), ((170, 160), None), ((150, 180), 110), ((170, 180), 110)]
    sample = mosaic([vary(photo, size, side_px, 15, turned_classes, rng) for size, side_px in views])
    bright = cv2.blur(sample.bgr.min(axis=2), (3, 3))
    assert len(sample.boxes_px) == 4
    for box, class_id in zip(np.rint(sample.boxes_px).astype(int), sample.class_ids, strict=True):
        x1, y1, x2, y2 = box
        near = bright[max(y1 - 6, 0) : y2 + 6, max(x1 - 6, 0) : x2 + 6]
        *_, width, height = cv2.boundingRect((near > 0.8 * near.max()).astype(np.uint8))
        assert (width, height) == pytest.approx((x2 - x1, y2 - y1), abs=4)
        assert bright[(y1 + y2) // 2, (x1 + x2) // 2] > 135
        assert class_id == (x2 - x1 > y2 - y1)
