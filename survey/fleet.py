"""Surveying many drives, here or on a cluster."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..runtime.camera_file import read_camera
from ..runtime.errors import InputError, require_file
from .fleet_drive import Outcome, Settings, survey_drive
from .tables import csv_table

SUMMARY_NAME = "fleet.csv"
_COLUMNS = ("drive", "input", "status", "frames", "defects", "surveyed_m", "unreadable_files", "messages")

Sources = dict[Path, Path]
"""Each drive's footage, by its folder in the output."""


def survey_fleet(
    drives: Sequence[Path],
    out: Path,
    settings: Settings,
    cluster: str | None = None,
    on_outcome: Callable[[str, Outcome], None] = lambda name, outcome: None,
) -> dict[str, Outcome]:
    """Each drive is a video or a folder, and gets a folder in `out`. `cluster` is a Dask scheduler's address."""
    if settings.camera:
        read_camera(settings.camera)
    if settings.model:
        require_file(settings.model, "Give an .onnx file made by pavecam export, or use the shipped model.")
    # Workers have other working folders.
    camera, model = (path and path.absolute() for path in (settings.camera, settings.model))
    settings, sources = replace(settings, camera=camera, model=model), _named(drives, out)
    if cluster is None:
        finished: Iterator[tuple[Path, Outcome]] = (
            (folder, survey_drive(source, folder, settings)) for folder, source in sources.items()
        )
    else:
        from .fleet_cluster import on_cluster

        finished = on_cluster(cluster, sources, settings)
    outcomes = {}
    for folder, outcome in finished:
        outcomes[folder.name] = outcome
        on_outcome(folder.name, outcome)
    with csv_table(out / SUMMARY_NAME, _COLUMNS) as add:
        for folder, source in sources.items():
            each = outcomes[folder.name]
            figures = each.frames, each.defects, round(each.surveyed_m, 1), each.unreadable_files
            add((folder.name, str(source), each.status, *figures, " ".join(each.messages)))
    return {folder.name: outcomes[folder.name] for folder in sources}


def _named(drives: Sequence[Path], out: Path) -> Sources:
    """A drive is named as its file or folder is. Namesakes, such as DCIM folders, get their parents' names too."""
    paths = [path for path in dict.fromkeys(map(Path.resolve, drives)) if path != out.resolve()]
    if not paths:
        raise InputError(f"{out} is both the only drive and --out. Give the drives' videos or folders.")
    names = {path: path.name if path.is_dir() else path.stem for path in paths}
    namesakes = defaultdict(list)
    for path, name in names.items():
        namesakes[name.casefold()].append(path)
    for same in (same for same in namesakes.values() if len(same) > 1):
        above = os.path.commonpath([path.parent for path in same])
        names |= {path: "-".join(path.relative_to(above).parts) for path in same}
    if len({name.casefold() for name in (*names.values(), SUMMARY_NAME)}) <= len(paths):
        raise InputError("Two of the drives would get the same folder in --out. Rename one of them.")
    sources = {out.resolve() / name: path for path, name in names.items()}
    if inside := next((folder for folder in sources if folder in names), None):
        raise InputError(f"{inside} holds footage, and its survey would be written into it. Choose another --out.")
    return sources
