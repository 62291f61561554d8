import os
import signal
from importlib.util import find_spec

import pytest
from hypothesis import settings

from helpers import marked_picture, northward_log, write_video

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

if "PYTEST_XDIST_WORKER" in os.environ:  # each has a core, and torch's threads would spin on the others'
    os.environ["OMP_NUM_THREADS"] = "1"

TRAIN_EXTRA = ("matplotlib", "onnx", "onnxscript", "pycocotools", "safetensors", "timm", "torch", "yaml")
collect_ignore = [] if all(map(find_spec, TRAIN_EXTRA)) else ["training", "export", "calibration"]


def pytest_report_header():
    return [f"tests/{folder} is left out: it needs the train extra" for folder in collect_ignore]


@pytest.fixture
def clip(tmp_path):
    """Two seconds at 25 frames a second, which say that they start at 09:30:01 UTC."""
    metadata = {"creation_time": "2026-05-04T09:30:01Z"}
    return write_video(tmp_path / "clip.mp4", map(marked_picture, range(50)), metadata=metadata)


@pytest.fixture
def gps_log(tmp_path):
    return northward_log(tmp_path / "drive.nmea", range(6))


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The shipped checkpoint, exported once."""
    from pavecam.export.onnx_file import export_onnx

    path = tmp_path_factory.mktemp("export") / "model.onnx"
    export_onnx(path)
    return path
