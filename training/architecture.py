"""Which network a recipe or a checkpoint describes."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from .ddacdn import DdacdnArchitecture
from .faster_rcnn import FasterRcnnArchitecture


def _of_its_kind(keys: Any) -> Any:
    """Checked against one kind only, so that a typo gets one message."""
    if not isinstance(keys, dict):
        return keys
    kind = keys.get("kind", "ddacdn")
    if kind not in ("ddacdn", "faster-rcnn"):
        raise ValueError("kind must be ddacdn or faster-rcnn")
    return (DdacdnArchitecture if kind == "ddacdn" else FasterRcnnArchitecture).model_validate(keys)


Architecture = Annotated[DdacdnArchitecture | FasterRcnnArchitecture, BeforeValidator(_of_its_kind)]
