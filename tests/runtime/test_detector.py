import os
import subprocess
import sys

import numpy as np
import pytest

from helpers import SquareFinder, marked_picture
from pavecam.runtime.detections import select_boxes
from pavecam.runtime.detector import Detector
from pavecam.runtime.errors import InputError
from pavecam.runtime.onnx_backend import OnnxBackend
from pavecam.runtime.pictures import WHOLE, BgrPicture, Crop, Region
from pavecam.runtime.preprocess import network_size, resize


@pytest.mark.parametrize(
    ("picture", "region", "expected"),
    [
        ((1920, 1080), (1920, 1080), (640, 352)),
        ((1920, 1080), (1920, 480), (640, 160)),
        ((600, 600), (600, 600), (480, 480)),
        ((1080, 1920), (1080, 1920), (352, 640)),
        ((1920, 1080), (4, 4), (32, 32)),
    ],
)
def test_the_input_follows_the_crops_shape(picture, region, expected):
    assert network_size(picture, region, 480) == expected


@pytest.mark.parametrize("column", range(900, 906))
def test_a_hairline_survives_shrinking_wherever_it_lies(column):
    picture = np.full((1080, 1920), 200, np.uint8)
    picture[:, column] = 0
    assert resize(picture, (640, 352)).min() < 180


def test_overlaps_are_suppressed_within_a_class_only():
    boxes = np.float32([[10, 10, 50, 50], [12, 10, 52, 50], [60, 60, 120, 90], [0, 0, 5, 5]])
    scores = np.float32([[0.9, 0.0], [0.8, 0.7], [0.4, 0.5], [0.2, 0.0]])
    found = select_boxes(boxes, scores, np.float32([0.3, 0.6]), (100, 100), Region(1000, 0, 1200, 100))
    shift = 4 * 0.8**2 / (0.9**2 + 0.8**2)  # the suppressed box's vote
    assert found.class_ids.tolist() == [0, 1, 0]
    assert found.confidences == pytest.approx([0.9, 0.7, 0.4])
    assert found.boxes_px == pytest.approx(
        np.array([[1020 + shift, 10, 1100 + shift, 50], [1024, 10, 1104, 50], [1120, 60, 1200, 90]])
    )


def test_a_box_does_not_depend_on_the_threshold():
    boxes, scores = np.float32([[10, 10, 50, 50], [14, 10, 54, 50]]), np.float32([[0.9], [0.3]])
    low, high = (
        select_boxes(boxes, scores, np.float32([least]), (64, 64), Region(0, 0, 64, 64)) for least in (0.1, 0.5)
    )
    assert low.boxes_px.tolist() == high.boxes_px.tolist()
    assert low.boxes_px[0, 0] == pytest.approx(10.4)


@pytest.mark.parametrize("crop", [WHOLE, Crop(0.1, 0.25, 0.6, 0.9)])
def test_boxes_are_in_the_originals_pixels(crop):
    found = Detector(SquareFinder()).detect(BgrPicture(marked_picture(10)), crop)
    assert found.boxes_px[0] == pytest.approx([52, 64, 84, 96], abs=1.5)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 3), (333, 777)])
def test_the_shipped_model_takes_any_shape(size):
    picture = BgrPicture(np.random.default_rng(0).integers(0, 255, (size[1], size[0], 3), np.uint8))
    found = Detector(OnnxBackend(), threshold=0).detect(picture)
    assert len(found) > 0
    assert (found.boxes_px >= 0).all()
    assert (found.boxes_px <= size * 2).all()


@pytest.mark.parametrize("threshold", [-0.1, 25, float("nan")])
def test_a_threshold_must_be_a_confidence(threshold):
    with pytest.raises(InputError, match="from 0 to 1"):
        Detector(SquareFinder(), threshold)


def test_onnx_runtime_leaves_no_telemetry_files(tmp_path):
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    code = "import os, pavecam.runtime.onnx_backend as b; b.OnnxBackend(); print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "1"
    assert list(tmp_path.iterdir()) == []
