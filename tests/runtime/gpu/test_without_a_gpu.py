"""What can be checked of the GPU paths on any machine. None of it shows that they run on a GPU."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
import pytest

from helpers import ROOT, marked_picture, pavecam
from pavecam.runtime import offline_cores
from pavecam.runtime.backend_choice import is_installed
from pavecam.runtime.errors import BackendError, InputError
from pavecam.runtime.gpu.onnx_cuda import BoundSession
from pavecam.runtime.model_info import SHIPPED_GPU_MODEL, SHIPPED_MODEL
from pavecam.runtime.onnx_backend import OnnxBackend
from pavecam.runtime.onnx_library import onnxruntime
from pavecam.runtime.parity import check_parity, probe_image

STAND_INS = Path(__file__).with_name("stand_ins")


@pytest.fixture(scope="module")
def driver():
    pytest.importorskip("cuda.bindings")
    from pavecam.runtime.gpu import driver

    try:
        driver.call(driver.nvrtc.nvrtcVersion)
    except BackendError:
        pytest.skip("NVRTC is not installed")
    return driver


@pytest.fixture(scope="module")
def library_folder(driver, tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    folder = tmp_path_factory.mktemp("driver")
    options = [
        "-std=c++17",
        "-O1",
        "-ffp-contract=off",
        "-shared",
        "-fPIC",
        "-Wl,-soname,libcuda.so.1",
        "-I",
        driver.KERNEL_SOURCE.parent,
    ]
    subprocess.run(["g++", *options, STAND_INS / "libcuda.cpp", "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture
def stand_ins(library_folder, tmp_path):
    def first_in(name, folder):
        return os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))

    return os.environ | {
        "LD_LIBRARY_PATH": first_in("LD_LIBRARY_PATH", library_folder),
        "PYTHONPATH": first_in("PYTHONPATH", STAND_INS),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }


@pytest.fixture
def detect(tmp_path):
    """With the shipped network at a small input size, which is quick."""
    model = re.sub(rb'(?<="side_px":)[0-9]{3}', b"128", SHIPPED_GPU_MODEL.read_bytes())
    (tmp_path / "small.onnx").write_bytes(model)
    cv2.imwrite(str(tmp_path / "a.png"), marked_picture(size=(640, 360)))
    command = ["detect", "a.png", "--out", "a.csv", "--model", "small.onnx"]
    return lambda *options, env=None: pavecam(*command, *options, cwd=tmp_path, env=env)


def test_the_kernels_compile_for_orin(driver):
    assert driver.compile_kernels(driver.KERNEL_SOURCE.read_text(), "sm_87").startswith(b"\x7fELF")
    with pytest.raises(BackendError, match="undefined"):
        driver.compile_kernels("__global__ void broken() { missing(); }", "sm_87")


def test_the_gpu_suite_passes_on_the_stand_ins(stand_ins):
    command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "-k", "not cuda", "tests/runtime/test_backends.py"]
    result = subprocess.run(command, cwd=ROOT, env=stand_ins, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "skipped" not in result.stdout


def test_an_engine_is_cached_until_it_is_stale_or_damaged(detect, stand_ins, tmp_path):
    first = detect(env=stand_ins).stderr
    assert "Building" in first
    assert "TensorRT 10.3.0 on Stand-in, in FP16" in first
    assert "Building" not in detect(env=stand_ins).stderr
    (cached,) = (tmp_path / "cache").rglob("*.engine")
    cached.write_bytes(cached.read_bytes()[:-5000])
    assert "Building" in detect(env=stand_ins).stderr
    assert "Building" in detect(env=stand_ins | {"STAND_IN_VERSION": "11.4.0"}).stderr


def test_an_engine_file_is_used_as_it_is_or_rebuilt_by_name(detect, stand_ins, tmp_path):
    assert pavecam("export", "small.onnx", "--out", "own.engine", cwd=tmp_path, env=stand_ins).returncode == 0
    shutil.rmtree(tmp_path / "cache")
    assert "Building" not in detect("--model", "own.engine", env=stand_ins).stderr
    assert (
        "own.engine has no engine for"
        in detect("--model", "own.engine", env=stand_ins | {"STAND_IN_VERSION": "11.4.0"}).stderr
    )
    assert detect("--model", "own.engine", "--backend", "cpu").returncode == 0


def test_an_engine_built_ahead_serves_that_camera_and_crop(clip, stand_ins, tmp_path):
    crop = ["--crop", 0, 0.5, 1, 1]
    assert (
        pavecam("export", "--out", "own.engine", "--picture", 320, 192, *crop, cwd=tmp_path, env=stand_ins).returncode
        == 0
    )
    shutil.rmtree(tmp_path / "cache")
    result = pavecam("replay", clip, "--model", "own.engine", *crop, "--out", "out", cwd=tmp_path, env=stand_ins)
    assert (result.returncode, "TensorRT" in result.stderr, "Building" in result.stderr) == (0, True, False)


@pytest.mark.parametrize(
    ("online", "first_safe", "refused"), [("0-3", (99, 0), True), ("0-7", (99, 0), False), ("0-3", (1, 0), False)]
)
def test_switched_off_cores_are_named_before_they_crash_onnx_runtime(
    monkeypatch, tmp_path, online, first_safe, refused
):
    for name, cores in {"present": "0-7", "online": online, "offline": "8-63"}.items():
        (tmp_path / name).write_text(f"{cores}\n")
    monkeypatch.setattr(offline_cores, "_CORES", tmp_path)
    monkeypatch.setattr(offline_cores, "_FIRST_SAFE", first_safe)
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(InputError, match="cores 0-7, only 0-3") if refused else nullcontext():
        offline_cores.require_safe_cores()


def test_a_foreign_engine_is_refused_by_name(detect, tmp_path):
    (tmp_path / "other.engine").write_bytes(b"ftrt" + bytes(500))
    result = detect("--model", "other.engine")
    assert result.returncode == 2
    assert "other.engine is damaged or was not made by pavecam" in result.stderr


def test_a_miscompiled_engine_is_neither_used_nor_cached(detect, stand_ins, tmp_path):
    faulty = stand_ins | {"MISCOMPILE": "1"}
    named, automatic = detect("--backend", "tensorrt", env=faulty), detect(env=faulty)
    assert (named.returncode, automatic.returncode) == (2, 0)
    assert "differ from the CPU's" in named.stderr
    assert "Detecting with ONNX Runtime" in automatic.stderr
    assert not list(tmp_path.rglob("*.engine"))


@pytest.mark.parametrize(
    ("options", "environment", "status", "message"),
    [
        ([], {"NO_CAPTURE": "1"}, 0, "without a CUDA graph"),
        ([], {"STAND_IN_VERSION": "8.6.2"}, 2, "older than 10.3"),
        ([], {"OLD_DRIVER": "1"}, 2, "the driver may be too old"),
        (["--model", SHIPPED_MODEL], {}, 2, "quantized for CPUs"),
    ],
)
def test_what_tensorrt_cannot_do_is_said(detect, stand_ins, options, environment, status, message):
    result = detect("--backend", "tensorrt", *options, env=stand_ins | environment)
    assert message in result.stderr
    assert result.returncode == status


@pytest.mark.parametrize("name", ["tensorrt", "cuda"])
def test_a_named_back_end_never_falls_back_to_the_cpu(detect, name):
    if is_installed(name):
        pytest.skip(f"the {name} back end is installed")
    result = detect("--backend", name)
    assert result.returncode == 2
    assert f"The {name} back end cannot be used" in result.stderr


def test_io_binding_gives_the_plain_result():
    reference = OnnxBackend(SHIPPED_GPU_MODEL)
    bound = BoundSession(onnxruntime.InferenceSession(reference.model, providers=["CPUExecutionProvider"]), "cpu")
    images = [probe_image(size, seed, 96) for size in ((96, 64), (64, 128)) for seed in range(2)]
    for image, (boxes_px, _) in zip(images, [bound.run(image) for image in images], strict=True):
        np.testing.assert_allclose(boxes_px, reference.run(image)[0], atol=0.1)
    with pytest.raises(BackendError, match="ONNX Runtime failed"):
        bound.run(images[0][..., :2])


@pytest.mark.parametrize("fault", ["stale input", "shifted boxes", "one overflow", "best score lost"])
def test_the_parity_check_notices(fault):
    reference, first = OnnxBackend(SHIPPED_GPU_MODEL), []

    def run(image):
        first.append(image)
        boxes_px, scores = reference.run(first[0] if fault == "stale input" else image)
        boxes_px += 4 * (fault == "shifted boxes")
        scores[0, 0] += np.inf if fault == "one overflow" else 0
        scores.flat[scores.argmax()] *= fault != "best score lost"
        return boxes_px, scores

    with pytest.raises(BackendError, match="differ"):
        check_parity(run, reference, (160, 96))
