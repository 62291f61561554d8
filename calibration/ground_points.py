"""A camera's angles from marks on the road, measured with a tape from the spot below the lens."""

import csv
import re
from pathlib import Path

import numpy as np

from ..runtime.camera import LEVEL, Camera, Floats
from ..runtime.errors import InputError, require_file
from ..runtime.limits import MAX_SMALL_FILE_BYTES, require_at_most
from ..runtime.preprocess import Size

COLUMNS = ("x_px", "y_px", "forward_m", "left_m")
_REMEDY = f"Give a CSV file with the columns {', '.join(COLUMNS)}, and a row for each mark."
_FOV_RANGE_DEG = 15.0, 150.0
_MAX_MISS_DEG = 1.0
_LEAST_SPREAD_DEG = 8.0


def read_ground_points(path: Path) -> Floats:
    """A row for each mark. A comma within a value is a decimal comma."""
    require_file(path, _REMEDY)
    require_at_most(path, MAX_SMALL_FILE_BYTES)
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    headers = (
        (number, delimiter, [re.sub(r"\W+", "_", name.strip().casefold()).strip("_") for name in line.split(delimiter)])
        for number, line in enumerate(lines)
        for delimiter in ",;\t|"
    )
    number, delimiter, names = next((each for each in headers if set(COLUMNS) <= set(each[2])), (0, "", []))
    if not names:
        raise InputError(f"{path} has no header row in UTF-8. {_REMEDY}")
    points = []
    for line, row in enumerate(csv.reader(lines[number + 1 :], delimiter=delimiter, skipinitialspace=True), number + 2):
        if "".join(row).strip():
            cells = [(row + [""] * len(names))[names.index(name)].strip() for name in COLUMNS]
            wrong = [cell for cell in cells if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", cell)]
            if wrong or "".join(row[len(names) :]).strip():
                raise InputError(
                    f"{path}, line {line}, is not four numbers: {delimiter.join(row)}. Write them like 4.25."
                )
            if any(re.fullmatch(r"\d[.,]\d{3}", cell) for cell in cells[:2]):
                raise InputError(f"{path}, line {line}, has a pixel with a thousands separator. Write it like 1021.")
            points.append([float(cell.replace(",", ".")) for cell in cells])
    return np.array(points).reshape(-1, len(COLUMNS))


def aimed_at_points(camera: Camera, path: Path, size: Size, find_fov: bool) -> tuple[Camera, float]:
    """The camera with its angles fitted, and the farthest that a mark then lies from its measured place, in metres."""
    points = read_ground_points(path)
    pixels, marks = points[:, :2] + 0.5, points[:, 2] + 1j * points[:, 3]
    if len(np.unique(marks)) < 3 + find_fov:
        raise InputError(
            f"{path} has {len(np.unique(marks))} marks. Give at least four, or three and the lens with --fov."
        )
    if not ((pixels >= 0) & (pixels <= size)).all():
        raise InputError(f"{path} has pixels outside the {size[0]}×{size[1]} picture. Read them at its full size.")
    directions = _unit(np.column_stack([points[:, 2:], np.full(len(points), -camera.height_m)]))
    if np.degrees(np.arccos((directions @ directions.T).min().clip(-1, 1))) < _LEAST_SPREAD_DEG:
        raise InputError(
            f"{path}: the marks are too close together, as the camera sees them. Spread them out, and use metres."
        )

    def fit(lens: Camera) -> tuple[Camera, Floats]:
        """The lens's place is known, so what is left is the one rotation that best turns its rays onto the marks."""
        rays = _unit(lens.rays(pixels, size))
        u, _, vt = np.linalg.svd(directions.T @ rays)
        rotation = u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt
        misses_deg = np.degrees(np.linalg.norm(rays @ rotation.T - directions, axis=1))
        return lens.model_copy(update=_angles_deg(rotation)), misses_deg

    lenses = [camera]
    if find_fov:
        lenses = [
            camera.model_copy(update={"horizontal_fov_deg": fov})
            for fov in np.arange(*_FOV_RANGE_DEG, 0.1).round(1).tolist()
        ]
    aimed, misses_deg = min(map(fit, lenses), key=lambda each: float(np.square(each[1]).sum()))
    if misses_deg.max() > _MAX_MISS_DEG:
        raise InputError(
            f"{path}: no camera {camera.height_m:g} m high fits these marks; number {misses_deg.argmax() + 1} is "
            f"{misses_deg.max():.1f}° off. Check it and the height, and that left_m is negative to the right. "
            "A wide lens that bends straight lines needs --checkerboard."
        )
    return aimed, float(np.abs(aimed.to_road(pixels, size) - marks).max())


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _angles_deg(rotation: Floats) -> dict[str, float]:
    turn = rotation @ LEVEL.T
    yaw, roll = np.arctan2(turn[1, 0], turn[0, 0]), np.arctan2(turn[2, 1], turn[2, 2])
    pitch = np.arcsin(np.clip(-turn[2, 0], -1, 1))
    if np.cos(pitch) < 1e-6:  # looking straight down, yaw and roll are the same turn
        yaw, roll = np.arctan2(-turn[0, 1], turn[1, 1]), 0.0
    return dict(
        zip(("pitch_deg", "yaw_deg", "roll_deg"), (np.degrees([pitch, yaw, roll]).round(2) + 0.0).tolist(), strict=True)
    )
