"""What a report was asked to cover. It is kept with the report, so that a review can write it again."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..runtime.camera import Camera
from ..runtime.errors import InputError, require_file
from .road_files import RoadFile

REQUEST_NAME = "survey.json"
GIVE_A_REPORT = "Give a folder that holds a report; pavecam report writes one from a drive."


class Request(BaseModel):
    format_version: Literal[1] = 1
    drives: list[Path]
    camera: Camera | None
    roads: RoadFile | None
    segment_m: float
    title: str | None
    all_photos: bool

    def stored(self, out: Path) -> str:
        """Paths are relative to the report, so that it and its drives can move together."""
        moved = self._with_paths(lambda path: Path(os.path.relpath(path.resolve(), out.resolve())))
        return json.dumps(moved.model_dump(), default=str, indent=2)

    def _with_paths(self, change: Callable[[Path], Path]) -> "Request":
        roads = self.roads and replace(self.roads, path=change(self.roads.path))
        return self.model_copy(update={"drives": list(map(change, self.drives)), "roads": roads})

    @staticmethod
    def is_in(folder: Path) -> bool:
        """Whether the folder holds a report, even a newer pavecam's, and not some other program's survey.json."""
        path = folder / REQUEST_NAME
        return path.is_file() and b'"format_version"' in path.read_bytes()

    @classmethod
    def read(cls, folder: Path) -> "Request":
        path = folder / REQUEST_NAME
        require_file(path, GIVE_A_REPORT)
        try:
            request = cls.model_validate(json.loads(path.read_bytes()))
        except ValueError as error:
            raise InputError(
                f"{path} is damaged or from a newer pavecam. Write a new report with pavecam report."
            ) from error
        return request._with_paths(lambda each: (folder / each).resolve())
