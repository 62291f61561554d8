import cv2
import numpy as np
import pytest

from pavecam.runtime.pictures import BgrPicture, Crop
from pavecam.training.labelling import filters
from pavecam.training.labelling.edges import CLASSES, propose_boxes
from pavecam.training.labelling.enhancements import measures, score_enhancements

MESH = [((x, 60), (x + 10, 260)) for x in range(140, 341, 25)] + [((140, y), (350, y + 8)) for y in range(60, 261, 25)]


def asphalt():
    return np.random.default_rng(0).normal(130, 14, (320, 480)).clip(0, 255).astype(np.uint8)


def cracked(lines):
    mask = np.zeros((320, 480), np.uint8)
    for start, end in lines:
        cv2.line(mask, start, end, 1, 2)
    return asphalt() - 45 * mask, mask > 0


def propose(grey, *crop):
    return propose_boxes(BgrPicture(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)), *crop)


def boxed(found):
    inside = np.zeros((320, 480), bool)
    for left, top, right, bottom in np.rint(found.boxes_px).astype(int):
        inside[top:bottom, left:right] = True
    return inside


@pytest.mark.parametrize(
    ("lines", "name", "most_covered"),
    [
        ([((200, 20), (215, 300))], "longitudinal_crack", 0.1),
        ([((30, 100), (450, 110))], "transverse_crack", 0.1),
        ([((0, 20), (479, 300))], "transverse_crack", 0.35),  # one box would cover 88%
        (MESH, "alligator_crack", 0.45),
    ],
)
def test_boxes_hold_a_crack_closely_and_name_its_shape(lines, name, most_covered):
    grey, crack = cracked(lines)
    found = propose(grey)
    assert boxed(found)[crack].mean() > 0.97
    assert boxed(found).mean() < most_covered
    assert {CLASSES[class_id] for class_id in found.class_ids} == {name}


def test_a_photo_full_of_cracks_is_not_taken_for_texture():
    grey, crack = cracked([((x, 0), (x + lean, 319)) for x in range(-320, 800, 40) for lean in (-320, 320)])
    assert boxed(propose(grey))[crack].mean() > 0.9


def test_blurred_texture_is_hardly_boxed():
    assert boxed(propose(cv2.GaussianBlur(asphalt(), (0, 0), 2))).mean() < 0.05


def test_texture_a_shadow_and_a_spot_are_not_cracks():
    shaded = asphalt()
    shaded[:, 300:] //= 2
    for grey in (asphalt(), shaded, cv2.circle(asphalt(), (99, 99), 4, 20, -1)):
        assert len(propose(grey)) == 0


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 300_000), (700, 1), (64, 64)])
@pytest.mark.parametrize("level", [0, 255])
def test_blank_pictures_of_any_shape_have_no_boxes_and_finite_scores(shape, level):
    grey = np.full(shape, level, np.uint8)
    assert len(propose(grey)) == 0
    assert np.isfinite(score_enhancements(grey)).all()


def test_boxes_are_in_the_pixels_of_a_large_cropped_photo():
    grey, _ = cracked([((100, 40), (100, 280)), ((360, 40), (360, 280))])
    large = grey.repeat(6, axis=0).repeat(6, axis=1)
    (box,) = propose(large, Crop(0.5, 0.05, 1, 1)).boxes_px / 6
    assert box == pytest.approx([360, 40, 360, 280], abs=16)


def test_wiener_calms_noise_and_keeps_a_step():
    step = np.tile(np.repeat([60, 200], 40), (80, 1))
    noisy = (step + np.random.default_rng(0).normal(0, 8, step.shape)).astype(np.uint8)
    error = filters.wiener(noisy) - step
    assert error.std() < 4
    assert np.abs(error[:, 39:41].mean(axis=0)).max() < 8


def test_sharpening_overshoots_on_both_sides_of_a_step():
    row = filters.sharpen(np.tile(np.repeat(np.uint8([100, 150]), 10), (5, 1)))[2]
    assert row[9] < row[0] == 100 < 150 == row[-1] < row[10]


def test_fuzzy_equalisation_adds_contrast_and_keeps_brightness_and_order():
    grey = asphalt() - 30
    even = filters.fuzzy_equalise(grey)
    assert even.mean() == pytest.approx(grey.mean(), abs=1)
    assert even.std() > 1.5 * grey.std()
    assert (np.diff(even.ravel()[np.argsort(grey, axis=None)].astype(int)) >= 0).all()


def test_measures_equal_their_definitions():
    dark, light = (np.full((20, 20), level, np.uint8) for level in (100, 110))
    assert measures(dark, light) == pytest.approx((100, 28.1308, 20, (22000 + 6.5025) / (22100 + 6.5025)), abs=1e-4)
    # Equal means, and variances of 400 and 100 with a covariance of 200.
    checks = np.indices((20, 20)).sum(axis=0) % 2 * 2 - 1
    strong, weak = ((100 + depth * checks).astype(np.uint8) for depth in (20, 10))
    assert measures(strong, weak)[3] == pytest.approx((400 + 58.5225) / (500 + 58.5225), abs=1e-4)
