import cv2
import numpy as np
import onnx
import pytest

from helpers import pavecam
from pavecam.calibration import precision
from pavecam.calibration.agreement import agreed_boxes
from pavecam.runtime.detections import Detections
from pavecam.runtime.errors import InputError
from pavecam.runtime.model_info import SHIPPED_MODEL
from pavecam.runtime.onnx_backend import OnnxBackend
from pavecam.simulator.camera import Camera, Renderer
from pavecam.simulator.drive import Drive
from pavecam.simulator.road import paint_road


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    renderer = Renderer(Camera((640, 360)), paint_road(85, Drive.damages, np.random.default_rng(0)))
    for index, along_m in enumerate(np.arange(0, 54, 0.6)):
        cv2.imwrite(str(folder / f"{index}.jpg"), renderer.render(along_m))
    return folder


def boxes(*found):
    table = np.float32(found)
    return [Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ((1, 0, 11, 10, 0.7, 0), (2, 2)),
        ((0, 0, 10, 10, 0.45, 0), (1, 1)),
        ((0, 0, 10, 10, 0.3, 0), (0, 1)),
        ((0, 0, 10, 10, 0.7, 1), (0, 2)),
        ((6, 0, 16, 10, 0.7, 0), (0, 2)),
    ],
)
def test_boxes_agree_in_place_class_and_confidence(other, expected):
    assert agreed_boxes(boxes((0, 0, 10, 10, 0.6, 0)), boxes(other), (0.5, 0.5)) == expected


def test_int8_is_smaller_and_agrees(exported, photos, tmp_path):
    out = tmp_path / "int8.onnx"
    result = pavecam("calibrate", "precision", exported, "--images", photos, "--precision", "int8", "--out", out)
    assert (result.returncode, result.stderr) == (0, "")
    assert OnnxBackend(out).info.precision == "int8"
    assert out.stat().st_size < exported.stat().st_size / 3


def test_a_model_that_drifts_in_int8_is_not_written(exported, photos, tmp_path):
    # ReLU lets a channel be scaled up and the next layer scale it down: the same in FP32, ruin in 8 bits.
    model = onnx.load(exported)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    first, second = [node for node in model.graph.node if node.op_type == "Conv"][:2]
    scales = np.float32([1000] * 8 + [1] * 24)
    for name, factor in (
        (first.input[1], scales[:, None, None, None]),
        (first.input[2], scales),
        (second.input[1], 1 / scales[:, None, None]),
    ):
        weights[name].CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights[name]) * factor, name))
    onnx.save(model, tmp_path / "fragile.onnx")
    with pytest.raises(InputError, match="agrees with itself on only"):
        precision.calibrate_int8(tmp_path / "fragile.onnx", [photos], tmp_path / "out.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["fragile.onnx"]


def test_what_cannot_be_checked_is_refused(exported, photos, tmp_path):
    with pytest.raises(InputError, match="Give more photos"):
        precision.calibrate_int8(exported, [photos / "0.jpg"], tmp_path / "out.onnx")
    with pytest.raises(InputError, match="already INT8"):
        precision.calibrate_int8(SHIPPED_MODEL, [photos], tmp_path / "out.onnx")
