from collections import Counter

import cv2
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from helpers import pavecam, write_video
from pavecam.calibration import fp16, precision
from pavecam.calibration.agreement import agreed_boxes
from pavecam.calibration.half_arithmetic import with_half_rounding
from pavecam.runtime.detections import Detections
from pavecam.runtime.errors import InputError
from pavecam.runtime.model_info import SHIPPED_GPU_MODEL, SHIPPED_MODEL
from pavecam.runtime.onnx_backend import OnnxBackend
from pavecam.runtime.onnx_library import onnxruntime
from pavecam.runtime.photos import photos_in
from pavecam.simulator.camera import Camera, Renderer
from pavecam.simulator.drive import Drive
from pavecam.simulator.road import paint_road
from tensorrt_rules import broken_rules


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


def rescaled(exported, factors, path):
    """ReLU lets channels be scaled up and the next layer scale them down again: the same network in FP32."""
    model = onnx.load(exported)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    first, second = [node for node in model.graph.node if node.op_type == "Conv"][:2]
    scales = np.broadcast_to(np.float32(factors), 32)
    changes = {
        first.input[1]: scales[:, None, None, None],
        first.input[2]: scales,
        second.input[1]: 1 / scales[:, None, None],
    }
    for name, factor in changes.items():
        weights[name].CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights[name]) * factor, name))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("wanted", ["fp16", "int8-cpu"])
def test_each_precision_agrees_and_suits_its_runtime(exported, photos, tmp_path, wanted):
    out = tmp_path / "out.onnx"
    result = pavecam("calibrate", "precision", exported, "--images", photos, "--precision", wanted, "--out", out)
    assert (result.returncode, result.stderr) == (0, "")
    assert "box decoding" in result.stdout
    assert OnnxBackend(out).info.precision == wanted
    assert bool(broken_rules(onnx.load(out))) == (wanted == "int8-cpu")
    kinds = Counter(node.op_type for node in onnx.load(out).graph.node)
    assert (kinds["QuantizeLinear"] > 50) == (wanted != "fp16")
    assert out.stat().st_size < 0.55 * exported.stat().st_size


def test_the_export_and_the_shipped_gpu_model_suit_tensorrt(exported):
    assert broken_rules(onnx.load(exported)) == broken_rules(onnx.load(SHIPPED_GPU_MODEL)) == set()


def test_a_drives_video_serves_as_well_as_photos(exported, photos, tmp_path):
    video = write_video(tmp_path / "drive.mp4", (cv2.imread(str(path)) for path in photos_in(photos)))
    calibration = precision.calibrate_precision(exported, [video], "fp16", tmp_path / "out.onnx")
    assert calibration.agreed_boxes >= 2 * precision.MIN_BOXES


@pytest.mark.parametrize(("factor", "reason"), [(1e5, "could overflow"), (1e-7, "lose digits")])
def test_layers_that_fp16_would_ruin_stay_in_fp32(exported, photos, tmp_path, factor, reason):
    model, out = rescaled(exported, factor, tmp_path / "extreme.onnx"), tmp_path / "out.onnx"
    kept = precision.calibrate_precision(model, [photos], "fp16", out).kept_in_fp32
    assert reason in kept["network.backbone.stages.conv_stem"]
    assert len(kept) == 4  # the two convolutions, the ReLU between them, and the decoding
    assert broken_rules(onnx.load(out)) == set()


def test_an_overflow_that_the_ranges_miss_is_caught_by_the_check(exported, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(fp16, "_risk", lambda node, peaks: None)
    model = rescaled(exported, 3e4, tmp_path / "extreme.onnx")
    with pytest.raises(InputError, match="agrees with itself on only"):
        precision.calibrate_precision(model, [photos], "fp16", tmp_path / "out.onnx")


def test_half_rounding_equals_real_fp16_arithmetic():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18]> square (float[4] x) => (float[4] y) {
        half = Cast<to=10>(x)
        squared = Mul(half, half)
        again = Div(squared, half)
        y = Cast<to=1>(again)
    }""")
    feed = {"x": np.float32([300, 2049 / 1024, 1e-4, 3.14159])}
    with np.errstate(over="ignore"):
        (expected,) = ReferenceEvaluator(model).run(None, feed)
    (got,) = onnxruntime.InferenceSession(with_half_rounding(model).SerializeToString()).run(None, feed)
    assert got.tolist() == expected.tolist()
    assert got[:3].tolist() == [np.inf, 2, 0]


def test_a_layer_that_int8_would_ruin_stays_in_fp32(exported, photos, tmp_path):
    model, out = rescaled(exported, [1000] * 8 + [1] * 24, tmp_path / "fragile.onnx"), tmp_path / "out.onnx"
    kept = precision.calibrate_precision(model, [photos], "int8", out).kept_in_fp32
    assert "of the error in INT8" in kept["network.backbone.stages.blocks.0.0.conv"]
    assert OnnxBackend(out).info.precision == "int8"
    assert broken_rules(onnx.load(out)) == set()
    assert Counter(node.op_type for node in onnx.load(out).graph.node)["QuantizeLinear"] > 50


def test_a_model_that_drifts_in_int8_is_not_written(exported, photos, tmp_path):
    model = rescaled(exported, [1000] * 8 + [1] * 24, tmp_path / "fragile.onnx")
    with pytest.raises(InputError, match="agrees with itself on only"):
        precision.calibrate_precision(model, [photos], "int8-cpu", tmp_path / "out.onnx")
    assert list(tmp_path.iterdir()) == [model]


def test_what_cannot_be_checked_is_refused(exported, photos, tmp_path):
    with pytest.raises(InputError, match="Give more photos"):
        precision.calibrate_precision(exported, [photos / "0.jpg"], "fp16", tmp_path / "out.onnx")
    with pytest.raises(InputError, match="already INT8"):
        precision.calibrate_precision(SHIPPED_MODEL, [photos], "fp16", tmp_path / "out.onnx")
