from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..runtime.errors import InputError
from .console import progress_bar, results
from .options import BackendName, CropShares, Model, Threshold, open_detector

if TYPE_CHECKING:
    from ..training.labelling.enhancements import Comparison


def label(
    images: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the photos' copies, labels and previews.")],
    method: Annotated[
        Literal["edges", "model"],
        typer.Option(case_sensitive=False, help="edges suits close views of the road, and needs no model."),
    ] = "model",
    label_format: Annotated[
        Literal["voc", "yolo", "coco"], typer.Option("--format", case_sensitive=False, help="voc is Pascal VOC.")
    ] = "voc",
    crop: CropShares = (0, 0, 1, 1),
    compare_enhancements: Annotated[
        bool, typer.Option("--compare-enhancements", help="Also score five enhancements by MSE, PSNR, SNR and SSIM.")
    ] = False,
    model: Model = None,
    threshold: Threshold = None,
    backend: BackendName = "auto",
) -> None:
    """Propose boxes for photos, to correct in CVAT or Label Studio."""
    from ..runtime.pictures import Crop
    from ..training.labelling.label import label_photos
    from ..training.labelling.previews import PAGE

    if method == "edges" and (model, threshold, backend) != (None, None, "auto"):
        raise InputError("--method edges runs no model. Leave out --model, --threshold and --backend.")
    with progress_bar("Labelling") as progress:
        labelled = label_photos(
            images,
            out,
            open_detector(model, threshold, backend) if method == "model" else None,
            label_format=label_format,
            crop=Crop(*crop),
            compare_enhancements=compare_enhancements,
            progress=progress,
        )
    if labelled.enhancements:
        _print(labelled.enhancements)
    proposals = labelled.proposals
    results.print(f"{proposals.box_count} machine-made boxes in {len(proposals.photos)} photos: {out / PAGE}")
    if labelled.unreadable:
        raise InputError("\n".join([*labelled.unreadable, f"The other {len(proposals.photos)} photos are in {out}."]))


def _print(comparison: "Comparison") -> None:
    from ..training.labelling.enhancements import ENHANCEMENTS

    results.print(f"{'Mean, against the original':37}{'MSE':>9}{'PSNR, dB':>10}{'SNR, dB':>10}{'SSIM':>8}")
    for name, (mse, psnr_db, snr_db, ssim) in zip(ENHANCEMENTS, comparison.means, strict=True):
        results.print(f"{name:37}{mse:9.1f}{psnr_db:10.2f}{snr_db:10.2f}{ssim:8.3f}")
