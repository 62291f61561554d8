"""The errors that users are meant to read."""

from pathlib import Path


class InputError(Exception):
    """Something the user gave cannot be used. The message names it, the cause and the remedy."""


class BackendError(Exception):
    """A back end cannot run on this machine, or gave a wrong result. The message is the cause."""


def require_file(path: Path, remedy: str) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist. {remedy}")
    if not path.is_file():
        raise InputError(f"{path} is not a file. {remedy}")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. {remedy}")


def require_suffix(out: Path, suffix: str) -> None:
    """Keeps a slip of the hand from replacing a log, a photo or a checkpoint with an output."""
    if out.suffix.lower() != suffix:
        raise InputError(f"{out} does not end in {suffix}. Name the file to write like {out.stem or 'out'}{suffix}.")
