"""Writing one photo's boxes as Pascal VOC."""

from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .preprocess import Size

VocObject = tuple[str, Sequence[int], Mapping[str, object]]
"""A class name, the corners in pixels from 0, and attributes, which are written as CVAT writes them."""


def voc_xml(photo_name: str, size: Size, objects: Iterable[VocObject], made_by: str | None = None) -> bytes:
    root = Element("annotation")
    _fill(root, filename=photo_name)
    if made_by:
        _fill(SubElement(root, "source"), annotation=made_by)
    _fill(SubElement(root, "size"), width=size[0], height=size[1], depth=3)
    for class_name, (x1, y1, x2, y2), attributes in objects:
        labelled = SubElement(root, "object")
        _fill(labelled, name=class_name)
        _fill(SubElement(labelled, "bndbox"), xmin=x1, ymin=y1, xmax=x2, ymax=y2)
        if attributes:
            listed = SubElement(labelled, "attributes")
            for name, value in attributes.items():
                _fill(SubElement(listed, "attribute"), name=name, value=value)
    indent(root)
    return tostring(root, encoding="unicode").encode()


def _fill(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
