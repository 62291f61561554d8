"""Reading XML that anyone may have written: no entities, and no endless nesting."""

from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from .errors import InputError
from .limits import MAX_NESTING


def closed_elements(file: BinaryIO) -> Iterator[tuple[Element, list[Element]]]:
    """Each element once it is whole, with those around it, outermost first. The root comes last."""
    around: list[Element] = []
    try:
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            if event == "end":
                yield around.pop(), around
            elif len(around) < MAX_NESTING:
                around.append(element)
            else:
                raise InputError(f"{file.name} is nested more than {MAX_NESTING} levels deep. Export it again.")
    except DefusedXmlException as error:
        raise InputError(f"{file.name} declares XML entities, which are never expanded. Export it again.") from error
