import numpy as np
import onnx
import pytest
import torch

from helpers import ROOT
from pavecam.export.onnx_file import check_against_torch, export_onnx
from pavecam.runtime.errors import InputError
from pavecam.runtime.model_info import SHIPPED_MODEL
from pavecam.runtime.onnx_backend import OnnxBackend
from pavecam.training.checkpoint import SHIPPED_CHECKPOINT, Checkpoint
from pavecam.training.torch_backend import TorchBackend


def test_the_export_is_valid_and_describes_itself(exported):
    onnx.checker.check_model(exported, full_check=True)
    assert OnnxBackend(exported).info == Checkpoint.load().info
    assert bytes(ROOT) not in exported.read_bytes()
    assert b"site-packages" not in exported.read_bytes()


def test_the_export_equals_torch_at_another_size(exported):
    image = np.random.default_rng(1).integers(100, 156, (288, 96, 3), np.uint8)
    for got, expected in zip(OnnxBackend(exported).run(image), TorchBackend(Checkpoint.load()).run(image), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-2, rtol=1e-3)


def test_the_check_notices_other_weights(exported):
    checkpoint = Checkpoint.load()
    with torch.no_grad():
        checkpoint.network.head.predict[2].bias += 0.1
    with pytest.raises(InputError, match="differs from its checkpoint"):
        check_against_torch(exported, checkpoint)


def test_the_shipped_model_is_the_shipped_checkpoint_in_int8():
    assert OnnxBackend().info == Checkpoint.load().info.model_copy(update={"precision": "int8"})
    assert SHIPPED_MODEL.stat().st_size + SHIPPED_CHECKPOINT.stat().st_size < 10_000_000


def test_a_file_that_is_no_checkpoint_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a safetensors file"):
        export_onnx(tmp_path / "out.onnx", SHIPPED_MODEL)
