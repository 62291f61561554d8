"""YOLO: a text file for each photo, with a class number and shares of the photo's sides on each line."""

from pathlib import Path

import yaml

from ...runtime.errors import InputError
from ...runtime.limits import MAX_SMALL_FILE_BYTES, require_at_most
from .records import Box, Record, number

_NAME_LISTS = ("classes.txt", "obj.names")
_LEVELS_UP = 4


def read_yolo(folder: Path, photos: list[Path]) -> list[Record]:
    """As is the format's custom, a photo without a text file shows no damage."""
    files = {photo: _label_file(photo.absolute()) for photo in photos}
    first = next(filter(None, files.values()), None)
    if first is None:
        return []
    names = _class_names(first)
    return [Record(path or photo, photo, _labels(path, names) if path else [], (1, 1)) for photo, path in files.items()]


def _label_file(photo: Path) -> Path | None:
    """Beside the photo, or at the same place below `labels` as the photo is below `images`."""
    places = [photo]
    if images := next((parent for parent in photo.parents if parent.name.lower() == "images"), None):
        places += [images.with_name(name) / photo.relative_to(images) for name in ("labels", "Labels")]
    candidates = (place.with_suffix(suffix) for place in places for suffix in (".txt", ".TXT"))
    return next((path for path in candidates if path.is_file()), None)


def _class_names(label_file: Path) -> dict[int, str]:
    for folder in label_file.parents[:_LEVELS_UP]:
        for path in sorted(folder.glob("*.y*ml")):
            require_at_most(path, MAX_SMALL_FILE_BYTES, "Move it out of the data set.")
            try:
                content = yaml.safe_load(path.read_bytes())
            except (yaml.YAMLError, RecursionError) as error:
                raise InputError(
                    f"{path} is not YAML ({error}). Correct it, or move it out of the data set."
                ) from error
            names = content.get("names") if isinstance(content, dict) else None
            if isinstance(names, list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {
                    int(number(str(key), f"{path}: a class number")): name
                    for key, name in pairs
                    if isinstance(name, str)
                }
        for path in (folder / name for name in _NAME_LISTS):
            if path.is_file():
                return dict(enumerate(line for line in _lines(path) if line.strip()))
    raise InputError(
        f"{label_file} numbers its classes, and nothing names them. "
        "Add a data.yaml with `names`, or a classes.txt, above it."
    )


def _labels(path: Path, names: dict[int, str]) -> list[tuple[str, Box | None]]:
    labels: list[tuple[str, Box | None]] = []
    for line_number, line in enumerate(_lines(path), start=1):
        where = f"{path}, line {line_number}"
        if not line.strip():
            continue
        class_id, *shares = (number(word, f"{where}: a value") for word in line.split())
        if len(shares) < 4 or len(shares) % 2 or max(map(abs, shares)) > 1.5:
            raise InputError(
                f"{where} is not a class with a box or outline in shares from 0 to 1. Export the labels again as YOLO."
            )
        if class_id not in names:
            raise InputError(f"{where} has the class {class_id:g}, which has no name. Add it to the list of names.")
        if len(shares) == 4:
            x, y, width, height = shares
            shares = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        labels.append(
            (names[int(class_id)], (min(shares[::2]), min(shares[1::2]), max(shares[::2]), max(shares[1::2])))
        )
    return labels


def _lines(path: Path) -> list[str]:
    require_at_most(path, MAX_SMALL_FILE_BYTES, "Move it out of the data set.")
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
