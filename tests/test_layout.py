import ast
import subprocess
import sys

import pytest

from helpers import ROOT

MAY_IMPORT = {
    "runtime": set(),
    "calibration": {"runtime"},
    "training": {"runtime"},
    "survey": {"runtime"},
    "simulator": {"runtime"},
    "export": {"training", "calibration", "runtime"},
    "cli": {"runtime", "calibration", "training", "survey", "simulator", "export"},
}


def imports_of(folder):
    for path in (ROOT / folder).rglob("*.py"):
        package = ["pavecam", *path.relative_to(ROOT).parts[:-1]]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) - node.level + 1] if node.level else []
                yield [*base, *(node.module or node.names[0].name).split(".")]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_below_it(folder):
    names = list(imports_of(folder))
    assert {name[1] for name in names if name[0] == "pavecam"} <= MAY_IMPORT[folder] | {folder}
    assert "ultralytics" not in {name[0] for name in names}
    if folder not in ("training", "export"):
        assert not {"torch", "timm"} & {name[0] for name in names}


def test_no_runtime_module_shadows_a_standard_one():
    assert not {path.stem for path in (ROOT / "runtime").iterdir()} & sys.stdlib_module_names


def test_the_command_line_starts_without_heavy_libraries():
    code = "import sys, pavecam.cli.main; print(*{'torch', 'cv2', 'onnxruntime', 'av', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
