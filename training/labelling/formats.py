"""Proposals as Pascal VOC, YOLO and COCO: the files of a data set, and the archive that CVAT wants them in."""

import json
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from ...runtime.voc_file import voc_xml
from .proposals import IMAGES, Box, Proposals, ProposedPhoto

Format = Literal["voc", "yolo", "coco"]
Files = dict[str, bytes]
"""Contents by relative path."""


class Written(NamedTuple):
    data_set: Files
    for_cvat: Files


def json_file(content: object) -> bytes:
    return json.dumps(content, indent=1).encode()


def text_file(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _attributes(box: Box) -> dict[str, object]:
    """CVAT shows a box with this source as AUTO."""
    return {"source": "auto", "score": box.confidence}


def _voc(proposals: Proposals) -> Written:
    files = {
        f"{photo.stem}.xml": voc_xml(
            photo.name,
            photo.size,
            ((proposals.classes[box.class_id], box.corners_px, _attributes(box)) for box in photo.boxes()),
            proposals.mark,
        )
        for photo in proposals.photos
    }
    lists = {
        "labelmap.txt": text_file(f"{name}:::" for name in proposals.classes),
        "ImageSets/Main/default.txt": text_file(photo.stem for photo in proposals.photos),
    }
    return Written(_below("annotations", files), _below("Annotations", files) | lists)


def _yolo(proposals: Proposals) -> Written:
    """A label file has no room for a mark, so the file that names the classes carries it."""
    files = {
        f"{photo.stem}.txt": text_file(_yolo_line(box, photo) for box in photo.boxes()) for photo in proposals.photos
    }
    names, comment = json.dumps(list(proposals.classes), ensure_ascii=False), f"# {proposals.mark}"
    settings = [comment, f"classes = {len(proposals.classes)}", "names = obj.names", "train = train.txt"]
    lists = {
        "obj.data": text_file(settings),
        "obj.names": text_file(proposals.classes),
        "train.txt": text_file(f"obj_train_data/{photo.name}" for photo in proposals.photos),
    }
    return Written(
        _below("labels", files) | {"data.yaml": text_file([comment, f"train: {IMAGES}", f"names: {names}"])},
        _below("obj_train_data", files) | lists,
    )


def _yolo_line(box: Box, photo: ProposedPhoto) -> str:
    pixels = ((box.left + box.right) / 2, (box.top + box.bottom) / 2, *box.size)
    shares = (f"{value / side:.7f}" for value, side in zip(pixels, photo.size * 2, strict=True))
    return " ".join((str(box.class_id), *shares))


def _coco(proposals: Proposals) -> Written:
    photos = list(enumerate(proposals.photos, 1))
    boxes = ((image_id, box) for image_id, photo in photos for box in photo.boxes())
    content = {
        "info": {"description": proposals.mark},
        "licenses": [],
        "categories": [{"id": number, "name": name} for number, name in enumerate(proposals.classes, 1)],
        "images": [
            {"id": image_id, "file_name": photo.name, "width": photo.size[0], "height": photo.size[1]}
            for image_id, photo in photos
        ],
        "annotations": [
            {
                "id": number,
                "image_id": image_id,
                "category_id": box.class_id + 1,
                "bbox": [box.left, box.top, *box.size],
                "area": box.size[0] * box.size[1],
                "segmentation": [],
                "iscrowd": 0,
                "attributes": _attributes(box),
            }
            for number, (image_id, box) in enumerate(boxes, 1)
        ],
    }
    files = {"annotations/instances_default.json": json_file(content)}
    return Written(files, files | {"images/default/": b""})  # Datumaro wants the folder, even an empty one


def _below(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


FORMATS: dict[Format, Callable[[Proposals], Written]] = {"voc": _voc, "yolo": _yolo, "coco": _coco}
