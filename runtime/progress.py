"""How long jobs tell their caller how far they are."""

from collections.abc import Callable

Progress = Callable[[float, float | None], None]
"""Called with the work done and the total, which is None while it is unknown."""


def silent(done: float, total: float | None) -> None:
    """The progress of a caller who does not ask."""
