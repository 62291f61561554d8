import cv2
import numpy as np
import pytest

from pavecam.training.augment import Sample, classes_after_quarter_turn, mosaic, quarter_turn, vary
from pavecam.training.labelled import RDD_CLASSES, LabelledPhoto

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
