"""Guarding against ONNX Runtime before 1.27, which aborts on Arm when some cores are switched off."""

import platform
from importlib.metadata import distributions
from pathlib import Path

from .errors import InputError

_CORES = Path("/sys/devices/system/cpu")
_FIRST_SAFE = (1, 27)


def require_safe_cores() -> None:
    """A Jetson's saving power modes switch cores off, and Python 3.10 has no newer ONNX Runtime."""
    if platform.machine() != "aarch64" or not (_CORES / "present").exists():
        return
    # The list named offline also has the empty sockets of a server or a virtual machine.
    present, online = ((_CORES / name).read_text().strip() for name in ("present", "online"))
    if present == online:
        return
    for installed in (*distributions(name="onnxruntime"), *distributions(name="onnxruntime-gpu")):
        if tuple(int(part) for part in installed.version.split(".")[:2]) < _FIRST_SAFE:
            raise InputError(
                f"Of CPU cores {present}, only {online} are on, which crashes ONNX Runtime {installed.version}. "
                "Choose a power mode with all cores on (sudo nvpmodel), or install ONNX Runtime 1.27 or newer."
            )
