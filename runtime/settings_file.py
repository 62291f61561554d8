"""Reading a TOML file as people save it."""

import re
from pathlib import Path
from typing import Any

import tomli

from .errors import InputError
from .limits import MAX_SMALL_FILE_BYTES, require_at_most

_TEXT_OR_ODD_SPACE = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|[\u00a0\u202f\u3000]""")


def read_toml(path: Path, remedy: str = "Correct it and save it as UTF-8.") -> dict[str, Any]:
    """Lines copied from a web page have no-break spaces, which count as spaces outside quotes."""
    require_at_most(path, MAX_SMALL_FILE_BYTES)
    try:
        return tomli.loads(_TEXT_OR_ODD_SPACE.sub(lambda found: found[1] or " ", path.read_text(encoding="utf-8-sig")))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. {remedy}") from error
