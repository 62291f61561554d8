"""The record of a labelling run, by which its label files are known for as long as nobody changes them."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

RECORD = "proposals.json"
DIGESTS_KEY = "sha256"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def still_as_proposed(label_files: Iterable[Path]) -> set[Path]:
    """The marks inside a file cannot tell, since an editor may keep them."""
    by_run: dict[Path, list[Path]] = {}
    for path in set(label_files):
        by_run.setdefault(path.resolve().parent.parent, []).append(path)
    return {
        path
        for run, paths in by_run.items()
        if (digests := _digests(run / RECORD))
        for path in paths
        if path.name in digests and digests[path.name] == digest(path.read_bytes())
    }


def _digests(record: Path) -> dict[str, str]:
    try:
        return dict(json.loads(record.read_bytes())[DIGESTS_KEY])
    except (OSError, ValueError, LookupError, TypeError):  # there is none, or it is not ours
        return {}
