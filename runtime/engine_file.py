"""Engine files: a ZIP of a TensorRT plan and the model it was built from, so a stale one can be rebuilt."""

import zipfile
from pathlib import Path

from .errors import InputError
from .files import replacing

ENGINE_SUFFIX = ".engine"
_MODEL = "model.onnx"


def write_engine_file(path: Path, model: bytes, key: str, plan: bytes) -> None:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(_MODEL, model)
        archive.writestr(f"{key}.plan", plan)


def read_plan(path: Path, key: str) -> bytes | None:
    """The plan, if the file is whole and holds one for exactly this model, size, GPU and TensorRT."""
    return _member(path, f"{key}.plan")


def read_model(path: Path) -> bytes:
    """The ONNX bytes of a model file or an engine file."""
    if path.suffix.lower() != ENGINE_SUFFIX:
        return path.read_bytes()
    model = _member(path, _MODEL)
    if model is None:
        raise InputError(
            f"{path} is damaged or was not made by pavecam. "
            "Give the .onnx model instead; its engine is built on first use."
        )
    return model


def _member(path: Path, name: str) -> bytes | None:
    try:
        with zipfile.ZipFile(path) as archive:
            stored = archive.getinfo(name)
            # Ours are neither compressed nor encrypted, so reading takes no more memory than the file.
            plain = stored.compress_type == zipfile.ZIP_STORED and not stored.flag_bits & 1
            return archive.read(name) if plain else None
    except (OSError, KeyError, EOFError, zipfile.BadZipFile):
        return None
