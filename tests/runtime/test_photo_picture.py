import numpy as np
import PIL.Image
import pytest

from helpers import SquareFinder
from pavecam.runtime.detector import Detector
from pavecam.runtime.photo_picture import PhotoPicture
from pavecam.runtime.photos import read_photo
from pavecam.runtime.pictures import WHOLE, BgrPicture, Crop, Region


def write_photo(path, orientation=1):
    grey = np.random.default_rng(0).integers(30, 70, (1501, 2603), np.uint8)
    grey[300:700, 900:1500] = 255
    exif = PIL.Image.Exif()
    exif[274] = orientation
    PIL.Image.fromarray(grey).save(path, exif=exif)
    return path


@pytest.mark.parametrize(("name", "orientation"), [("a.jpg", 1), ("a.jpg", 6), ("a.bmp", 1), ("a.tif", 8)])
def test_a_large_photos_boxes_are_in_its_own_pixels(tmp_path, monkeypatch, name, orientation):
    monkeypatch.setattr("pavecam.runtime.photo_picture._MOST_KEPT_PIXELS", 300_000)
    path = write_photo(tmp_path / name, orientation)
    picture, whole, detector = PhotoPicture(path), BgrPicture(read_photo(path)), Detector(SquareFinder())
    assert picture.size == whole.size
    assert picture.planes(WHOLE.region(picture.size)).arrays[0].size < 3 * 300_000
    for crop in (WHOLE, Crop(0.1, 0.05, 0.95, 0.9)):
        np.testing.assert_allclose(*(detector.detect(each, crop).boxes_px for each in (picture, whole)), atol=11)


def test_a_hairline_survives_in_a_png_too_large_to_keep(tmp_path, monkeypatch):
    monkeypatch.setattr("pavecam.runtime.photo_picture._MOST_KEPT_PIXELS", 300)
    grey = np.full((64, 64), 200, np.uint8)
    grey[:, 32] = 0
    PIL.Image.fromarray(grey).save(tmp_path / "a.png")
    (kept,) = PhotoPicture(tmp_path / "a.png").planes(Region(0, 0, 64, 64)).arrays
    assert (kept.shape, kept.min()) == ((16, 16, 3), 150)
