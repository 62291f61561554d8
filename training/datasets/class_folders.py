"""Class folders: each photo lies in a folder named for what it shows, and has no boxes."""

from pathlib import Path

from ..labelled import class_key
from .records import Record

SOUND_FOLDERS = ("normal", "sound", "no_damage", "no_crack")


def read_class_folders(folder: Path, photos: list[Path]) -> list[Record]:
    return [
        Record(
            photo.parent,
            photo,
            [] if class_key(photo.parent.name) in SOUND_FOLDERS else [(photo.parent.name, None)],
            boxed=False,
        )
        for photo in photos
        if photo.parent != folder
    ]
