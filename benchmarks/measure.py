"""Running a command in a process of its own, with its time and peak memory."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# The peer and its exporters must neither install nor report anything.
_OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "ORT_DISABLE_TELEMETRY": "1", "CI": "true"}


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float
    last_line: str


def measure(command: Sequence[object], folder: Path) -> Measurement:
    """A small helper process starts the command, since Linux counts a parent's memory in its child's peak."""
    environment = os.environ | _OFFLINE | {"YOLO_CONFIG_DIR": str(folder)}
    result = subprocess.run(
        [sys.executable, __file__, *map(str, command)], cwd=folder, env=environment, capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stdout}\n{result.stderr}")
    *output, figures = result.stdout.splitlines()
    return Measurement(*json.loads(figures), output[-1] if output else "")


if __name__ == "__main__":
    started_s = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
    print(json.dumps([time.perf_counter() - started_s, usage.ru_maxrss * 1024 / 1e6]))
    sys.exit(os.waitstatus_to_exitcode(status))
