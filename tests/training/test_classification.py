from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pavecam.runtime.detections import Detections
from pavecam.training.classification import RocCurve, best_no_damage_shift, confusion, roc_curves
from pavecam.training.labelled import LabelledPhoto


def photo(*classes_and_sides):
    boxes = np.float32([[0, 0, side, side] for _, side in classes_and_sides]).reshape(-1, 4)
    return LabelledPhoto(Path("a.jpg"), boxes, np.array([each for each, _ in classes_and_sides], np.intp))


def found(*class_ids, whole=None):
    count, whole = len(class_ids), whole and np.float32(whole)
    return Detections(np.ones((count, 4), np.float32), np.full(count, 0.5, np.float32), np.intp(class_ids), whole)


@pytest.mark.parametrize(
    ("labelled", "said", "cell"),
    [
        (photo(), found(), (2, 2)),
        (photo(), found(1, 0), (2, 1)),
        (photo((0, 5), (1, 9)), found(0), (0, 0)),
        (photo((0, 5), (1, 9)), found(), (1, 2)),
        (photo((1, 5)), found(1, whole=[0.2, 0.1, 0.7]), (1, 2)),
    ],
)
def test_a_photo_counts_in_one_cell(labelled, said, cell):
    assert np.argwhere(confusion([labelled], [said], "ab").counts).tolist() == [list(cell)]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=2, max_size=30))
def test_the_area_is_the_chance_that_a_positive_outranks_a_negative(pairs):
    truth, confidences = np.array([each for each, _ in pairs]), np.float32([each / 7 for _, each in pairs])
    assume(0 < truth.sum() < len(truth))
    chance = (np.sign(confidences[truth][:, None] - confidences[~truth]).mean() + 1) / 2
    assert RocCurve.of(truth, confidences).area == pytest.approx(chance)


def test_the_curves_follow_the_whole_photos_scores_where_there_are_any():
    photos = [photo((0, 5)), photo()]
    by_boxes = roc_curves(photos, [found(0), found()], "ab")
    by_whole = roc_curves(photos, [found(0, whole=[0.1, 0, 0.9]), found(whole=[0.6, 0, 0.4])], "ab")
    assert {name: curve.area for name, curve in by_boxes.items()} == {"a": 1, "any damage": 1}
    assert {name: curve.area for name, curve in by_whole.items()} == {"a": 0, "any damage": 0}


def test_no_damage_is_favoured_just_enough_to_be_said_of_sound_photos():
    photos, answers = [photo((0, 5)), photo()], [found(whole=[0.9, 0, 0.1]), found(whole=[0.7, 0, 0.3])]
    assert best_no_damage_shift(photos, answers) == 0.9  # the first tenth above ln(7/3)
    assert best_no_damage_shift(photos[:1], [found(whole=[0.1, 0, 0.9])]) == 0
