import numpy as np
import onnx
import pytest
import torch

from helpers import ROOT
from in_process import run_here
from pavecam.export.calibrated import export_calibrated
from pavecam.export.onnx_file import check_against_torch, export_onnx
from pavecam.runtime.errors import InputError
from pavecam.runtime.model_info import SHIPPED_GPU_MODEL, SHIPPED_MODEL
from pavecam.runtime.onnx_backend import OnnxBackend
from pavecam.runtime.parity import difference, probe_image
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


@pytest.mark.parametrize(("model", "precision"), [(SHIPPED_MODEL, "int8-cpu"), (SHIPPED_GPU_MODEL, "fp16")])
def test_the_shipped_models_are_the_shipped_checkpoint(model, precision):
    shipped, checkpoint = OnnxBackend(model), Checkpoint.load()
    assert shipped.info == checkpoint.info.model_copy(update={"precision": precision})
    image = probe_image((320, 192), 0, shipped.info.apage_patch_px)
    assert difference(shipped.run(image), TorchBackend(checkpoint).run(image)) < (0.03 if precision == "fp16" else 0.6)
    assert SHIPPED_MODEL.stat().st_size + SHIPPED_GPU_MODEL.stat().st_size < 10_000_000


def test_a_file_that_is_no_checkpoint_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a safetensors file"):
        export_onnx(tmp_path / "out.onnx", ROOT / "README.md")


@pytest.mark.parametrize("option", ["--images photos", "--picture 640 360", "--crop 0 0.5 1 1"])
def test_an_engines_options_are_refused_for_a_model(tmp_path, option):
    with pytest.raises(InputError, match="are for engines"):
        run_here("export", "--out", tmp_path / "out.onnx", *option.split())


def test_each_kind_of_file_given_for_the_other_names_the_way():
    with pytest.raises(InputError, match="is a checkpoint"):
        OnnxBackend(SHIPPED_CHECKPOINT)
    with pytest.raises(InputError, match="is an exported model"):
        Checkpoint.load(SHIPPED_MODEL)


def test_the_shipped_checkpoint_keeps_its_shipped_models(tmp_path):
    Checkpoint.load().save(tmp_path / "model.safetensors")
    models = export_calibrated(tmp_path / "model.safetensors", [], is_shipped=True)
    assert [path.read_bytes() for path in models.values()] == [
        SHIPPED_MODEL.read_bytes(),
        SHIPPED_GPU_MODEL.read_bytes(),
    ]
