"""Pascal VOC: an XML file for each photo, with its name."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from ...runtime.errors import InputError
from ...runtime.limits import MAX_SMALL_FILE_BYTES, require_at_most
from ...runtime.xml_files import closed_elements
from .records import Box, PhotoIndex, Record, files_named, number


def read_voc(folder: Path, photos: list[Path]) -> list[Record]:
    index, records = PhotoIndex(photos), []
    for path in files_named(folder, ".xml"):
        require_at_most(path, MAX_SMALL_FILE_BYTES, "Move it out of the data set.")
        try:
            with path.open("rb") as file:
                (root,) = (element for element, around in closed_elements(file) if not around)
        except (ParseError, ValueError, LookupError) as error:
            raise InputError(f"{path} is not plain XML ({error}). Export the labels again.") from error
        if root.tag != "annotation":
            raise InputError(f"{path} is not a Pascal VOC file: it has no <annotation>. Move it out of the data set.")
        # Some tools write no size, or zero.
        width, height = (_number(root, f"size/{side}", path, missing="0") for side in ("width", "height"))
        labels: list[tuple[str, Box | None]] = [
            (each.findtext("name", ""), _box(each, path)) for each in root.findall("object")
        ]
        records.append(
            Record(path, index.find(path, path.stem), labels, (width, height) if width > 0 < height else None)
        )
    return records


def _box(labelled: Element, path: Path) -> Box:
    x1, y1, x2, y2 = (_number(labelled, f"bndbox/{side}", path) for side in ("xmin", "ymin", "xmax", "ymax"))
    return x1, y1, x2, y2


def _number(element: Element, tag: str, path: Path, missing: str = "") -> float:
    return number(element.findtext(tag, "").strip() or missing, f"{path}: <{tag}>")
