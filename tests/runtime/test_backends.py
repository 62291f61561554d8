"""One suite for every back end. On a machine with a GPU, `pytest -m gpu` runs it there."""

from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from helpers import pavecam, rows
from pavecam.runtime.backend_choice import is_installed, open_backend
from pavecam.runtime.model_info import SHIPPED_GPU_MODEL
from pavecam.runtime.onnx_backend import OnnxBackend
from pavecam.runtime.parity import TOLERANCES, difference, probe_image
from pavecam.runtime.pictures import BgrPicture, Crop, Planes
from pavecam.runtime.preprocess import network_input, resize
from pavecam.runtime.video_picture import VideoPicture
from pavecam.simulator.drive import Drive, simulate

FP16_TOLERANCE = TOLERANCES["fp16"]


@pytest.fixture(
    scope="module",
    params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu), pytest.param("tensorrt", marks=pytest.mark.gpu)],
)
def name(request):
    if not is_installed(request.param):
        pytest.skip(f"the {request.param} back end is not installed")
    return request.param


@pytest.fixture(scope="module")
def backend(name):
    return open_backend(SHIPPED_GPU_MODEL, name)


@pytest.fixture(scope="module")
def reference():
    return OnnxBackend(SHIPPED_GPU_MODEL)


def scene(width, height):
    """Blotches of every brightness under grain, so that patches choose different gammas."""
    rng = np.random.default_rng(width)
    return resize(rng.integers(0, 226, (7, 9, 3), np.uint8), (width, height)) + rng.integers(
        0, 30, (height, width, 3), np.uint8
    )


def test_threads_and_sizes_do_not_mix_up_results(backend, reference):
    images = [probe_image(size, seed, 96) for seed in range(5) for size in ((640, 352), (96, 160))]
    with ThreadPoolExecutor(4) as threads:
        outputs = list(threads.map(backend.run, images))
    for image, output in zip(images, outputs, strict=True):
        assert difference(output, reference.run(image)) <= FP16_TOLERANCE


def test_a_picture_gives_the_references_result(backend, reference, caplog):
    for left in range(3):
        planes = BgrPicture(scene(700, 400)).planes(Crop().region((700, 400))._replace(left=left, right=690 + left))
        assert (
            difference(backend.run_planes(planes, (96, 160)), reference.run_planes(planes, (96, 160))) <= FP16_TOLERANCE
        )
    assert caplog.text == ""


def test_a_replay_finds_the_references_boxes(name, tmp_path):
    simulate(Drive(duration_s=1.6, frames_per_s=5), tmp_path)
    tables = []
    for folder, backend in (("got", name), ("expected", "cpu")):
        result = pavecam(
            "replay",
            "drive.mp4",
            "--gps",
            "drive.nmea",
            "--model",
            SHIPPED_GPU_MODEL,
            "--backend",
            backend,
            "--out",
            folder,
            cwd=tmp_path,
        )
        assert (result.returncode, "warning" in result.stderr) == (0, False), result.stderr
        columns = ("frame", "confidence", "x1", "y1", "x2", "y2")
        tables.append(
            [[float(row[column]) for column in columns] for row in rows(tmp_path / folder / "detections.csv")]
        )
    got, expected = tables
    assert pytest.approx(max(expected, key=lambda box: box[1]), rel=FP16_TOLERANCE) in got


@pytest.mark.gpu
@pytest.mark.skipif(not is_installed("tensorrt"), reason="the tensorrt back end is not installed")
@pytest.mark.parametrize(
    ("picture", "pixels", "crop", "turns", "size", "patch_px"),
    [
        ((1920, 1080), "yuv420p", Crop(), 0, (640, 352), 96),
        ((3840, 2160), "yuv420p", Crop(0.013, 0.41, 0.97, 0.9), 0, (608, 192), 100),
        ((1280, 720), "yuvj422p", Crop(), 1, (352, 640), 96),
        ((1280, 704), "yuv444p", Crop(), 2, (640, 352), 31),
        ((1001, 777), "bgr24", Crop(0.1, 0, 1, 1), 3, (224, 256), 96),
        ((333, 251), "bgr24", Crop(), 0, (544, 416), 96),
        ((7, 1), "bgr24", Crop(), 0, (32, 32), None),
    ],
)
def test_the_kernels_are_within_a_grey_level_of_the_cpu(picture, pixels, crop, turns, size, patch_px):
    from pavecam.runtime.gpu.driver import Gpu
    from pavecam.runtime.gpu.preprocess import preprocess_once

    bgr, gpu = scene(*picture), Gpu()
    source = (
        BgrPicture(bgr)
        if pixels == "bgr24"
        else VideoPicture(av.VideoFrame.from_ndarray(bgr, "bgr24").reformat(format=pixels))
    )
    stored = source.planes(crop.region(picture))
    planes = Planes(stored.arrays, stored.to_ycrcb, turns)
    gpu.enter()
    expected = network_input(planes.ycrcb(size), patch_px).astype(int)
    assert np.abs(preprocess_once(gpu, planes, size, patch_px) - expected).max() <= 1
