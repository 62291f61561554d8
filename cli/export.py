from pathlib import Path
from typing import Annotated

import typer

from ..runtime.errors import InputError
from .console import progress_bar, results
from .options import CropShares

_FULL_HD, _WHOLE = (1920, 1080), (0, 0, 1, 1)


def export(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .onnx model or .engine to write.")],
    checkpoint: Annotated[
        Path | None, typer.Argument(help="A checkpoint; for an engine, also a model.", show_default="the shipped one")
    ] = None,
    images: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="For an engine: photos or video to calibrate FP16 on.")
    ] = None,
    picture: Annotated[
        tuple[int, int], typer.Option(metavar="WIDTH HEIGHT", help="For an engine: the camera's size.")
    ] = _FULL_HD,
    crop: CropShares = _WHOLE,
) -> None:
    """Turn a checkpoint into one self-describing FP32 ONNX file, or a TensorRT engine."""
    from ..runtime.engine_file import ENGINE_SUFFIX

    with progress_bar("Exporting"):
        if out.suffix.lower() == ENGINE_SUFFIX:
            from ..export.engine import export_engine
            from ..runtime.pictures import Crop

            export_engine(out, checkpoint, images or (), picture, Crop(*crop))
            results.print(f"Engine, checked against ONNX Runtime: {out}")
            return
        if images or (picture, crop) != (_FULL_HD, _WHOLE):
            raise InputError(
                f"--images, --picture and --crop are for engines. Export {out} without them: it takes pictures "
                "of any size, and pavecam calibrate precision makes it faster."
            )
        from ..export.onnx_file import export_onnx
        from ..training.checkpoint import SHIPPED_CHECKPOINT

        export_onnx(out, checkpoint or SHIPPED_CHECKPOINT)
    results.print(f"Model, checked against torch: {out}")
