"""COCO: one JSON file for many photos."""

import json
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, FiniteFloat, ValidationError

from ...runtime.errors import InputError
from ...runtime.limits import MAX_COCO_BYTES, require_at_most
from .records import PhotoIndex, Record, files_named


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool | None = False


class _Category(BaseModel):
    id: int | str
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_coco(folder: Path, photos: list[Path]) -> list[Record]:
    return [record for path in files_named(folder, ".json") for record in read_coco_file(path, photos)]


def read_coco_file(path: Path, photos: list[Path]) -> list[Record]:
    """Nothing, for JSON of another kind."""
    require_at_most(path, MAX_COCO_BYTES, "Split the data set, or move the file out of it.")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not JSON ({error}). Export the labels again, or move it out of the data set."
        ) from error
    if not isinstance(content, dict) or "images" not in content:
        return []
    try:
        coco = _File.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}. Export it again as COCO."
        ) from error
    index, names, records = PhotoIndex(photos), {str(each.id): each.name for each in coco.categories}, {}
    for image in coco.images:
        if str(image.id) in records:
            raise InputError(f"{path} has two images with the id {image.id}. Export it again.")
        name = PureWindowsPath(image.file_name)  # takes either slash
        size = (image.width, image.height) if image.width and image.height else None
        records[str(image.id)] = Record(path, index.find(path, name.stem, name.parent.parts), [], size)
    for place, each in enumerate(coco.annotations):
        if str(each.image_id) not in records or str(each.category_id) not in names:
            raise InputError(
                f"{path}: annotation {place} names an image or category that the file lacks. Export it again."
            )
        x, y, width, height = each.bbox
        label = "crowd" if each.iscrowd else names[str(each.category_id)]
        records[str(each.image_id)].labels.append((label, (x, y, x + width, y + height)))
    return list(records.values())
