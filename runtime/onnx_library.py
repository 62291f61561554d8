"""ONNX Runtime with its telemetry off. Import it from here, never directly."""

import os

from .offline_cores import require_safe_cores

require_safe_cores()
# Its official builds report to their maker unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # noqa: E402

onnxruntime.disable_telemetry_events()

__all__ = ["onnxruntime"]
