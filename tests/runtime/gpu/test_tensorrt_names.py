"""Every TensorRT name and signature that we use, type-checked against the real bindings.

`.ci/run` installs each version into a folder of its own below $TENSORRT_BINDINGS.
"""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT

ENGINE = (ROOT / "runtime" / "gpu" / "engine.py").read_text()
MISTAKES = [
    ("execute_async_v3", "execute_async_v2"),
    ("BuilderFlag.TF32", "BuilderFlag.TF16"),
    ("shape, shape, shape", "shape"),
    ("set_tensor_address(tensor, address)", "set_tensor_address(address, tensor)"),
    ("config.clear_flag", "config.unset_flag"),
    ("create_execution_context", "create_context"),
]


def valid_python(line):
    """A few of the bindings' signatures are impossible in Python. Calling one of those fails the check."""
    if line.lstrip().startswith("def "):
        try:
            ast.parse(line.strip())
        except SyntaxError:
            return line.partition("(")[0] + "() -> None: ..."
    return line


@pytest.mark.parametrize("major", ["10", "11"])
def test_our_calls_fit_the_bindings_and_wrong_ones_would_not(major, tmp_path):
    if "TENSORRT_BINDINGS" not in os.environ:
        pytest.skip("TENSORRT_BINDINGS is not set; .ci/run sets it")
    bindings, folder = Path(os.environ["TENSORRT_BINDINGS"]).resolve() / major, tmp_path
    # The bindings import once the few symbols that they want from TensorRT exist.
    wanted = subprocess.check_output(["nm", "-D", "-u", bindings / "tensorrt_bindings" / "tensorrt.so"], text=True)
    empty = "".join(
        f"void {name}(void) {{}}\n" for name in re.findall(r"U (\w*(?:INTERNAL|Plugin|OnnxParser)\w*)", wanted)
    )
    for library in ("nvinfer", "nvonnxparser", "nvinfer_plugin"):
        subprocess.run(
            ["gcc", "-shared", "-xc", "-", "-o", folder / f"lib{library}.so.{major}"],
            input=empty.encode(),
            check=True,
        )
    environment = os.environ | {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(bindings)}
    stubgen = [
        Path(sys.executable).with_name("stubgen"),
        "-m",
        "tensorrt_bindings.tensorrt",
        "-o",
        folder / "generated",
    ]
    subprocess.run(stubgen, env=environment, check=True, capture_output=True)
    lines = (folder / "generated" / "tensorrt_bindings" / "tensorrt.pyi").read_text().splitlines()
    stub = "\n".join(map(valid_python, lines))
    # Before Python 3.12, a stub cannot see that a class is a buffer.
    stub = stub.replace(
        "class IHostMemory:", "class IHostMemory:\n    def __buffer__(self, flags: int, /) -> memoryview: ..."
    )
    (folder / "tensorrt.pyi").write_text(f"# mypy: ignore-errors\n{stub}\n__version__: str\n")

    # One run of mypy checks our file and each wrong one.
    sources = {"engine.py": ENGINE} | {f"wrong{index}.py": ENGINE.replace(*each) for index, each in enumerate(MISTAKES)}
    for name, source in sources.items():
        (folder / name).write_text(source.replace("from ..", "from pavecam.runtime."))
    options = ["--config-file=", "--ignore-missing-imports", "--no-site-packages", "--cache-dir", os.devnull]
    output = subprocess.run(
        [sys.executable, "-m", "mypy", *options, *sources], cwd=folder, capture_output=True, text=True
    ).stdout
    assert re.findall(r"^engine.py.*error: .*", output, re.MULTILINE) == []
    noticed = re.findall(r"^wrong([0-9]+).*\[(?:attr-defined|call-arg|arg-type)]", output, re.MULTILINE)
    assert set(map(int, noticed)) == set(range(len(MISTAKES)))
