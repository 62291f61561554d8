import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import shared
from paper_apage import paper_apage, paper_patches
from pavecam.runtime.apage import apage, augment_patches


@given(
    st.integers(1, 230),
    st.integers(1, 230),
    st.sampled_from([31, 96, 100]),
    st.integers(0, 255),
    st.sampled_from([1, 2, 5, 60, 256]),
)
def test_grey_is_bit_identical_to_the_papers_loop(height, width, patch_px, darkest, levels):
    grey = np.random.default_rng(darkest).integers(darkest, min(darkest + levels, 256), (height, width), np.uint8)
    untouched = grey.copy()
    assert np.array_equal(augment_patches(grey, patch_px), paper_patches(grey, patch_px))
    assert np.array_equal(apage(grey, patch_px), paper_apage(grey, patch_px))
    assert np.array_equal(grey, untouched)


def test_a_real_photo_is_bit_identical():
    grey = cv2.imread(str(min(shared("brazil").glob("*.jpg"))), cv2.IMREAD_GRAYSCALE)
    assert np.array_equal(apage(grey), paper_apage(grey))


@pytest.mark.parametrize(
    ("levels", "expected"), [((4, 16), (32, 64)), ((200, 250), (157, 245)), ((64, 64), (128, 128))]
)
def test_dark_patches_are_lifted_and_bright_ones_deepened(levels, expected):
    assert augment_patches(np.uint8([levels])).tolist() == [list(expected)]


def test_colour_goes_through_luma():
    grey = np.random.default_rng(0).integers(90, 140, (150, 220), np.uint8)
    tinted = cv2.cvtColor(np.dstack([grey, np.full_like(grey, 133), np.full_like(grey, 122)]), cv2.COLOR_YCrCb2BGR)
    before, after = (cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb).astype(int) for bgr in (tinted, apage(tinted)))
    assert np.abs(after[..., 0] - apage(before[..., 0].astype(np.uint8))).max() <= 1
    assert np.abs(after[..., 1:] - before[..., 1:]).max() <= 1
