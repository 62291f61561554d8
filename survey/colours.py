"""The colours of the map and the KML file. Worse is darker, so the order survives colour blindness and grey print."""

from .condition import BANDS, NONE_FOUND, PARTLY_SURVEYED, UNSURVEYED

CONDITION_COLOURS = {
    NONE_FOUND: "#7cc7b8",
    **dict(zip(BANDS, ("#f2cf5b", "#f08c3a", "#d43d2f", "#7a1230"), strict=True)),
    PARTLY_SURVEYED: "#8794a3",
    UNSURVEYED: "#c3c9d1",
}
_CLASS_COLOURS = ("#1f6fd0", "#00897b", "#9146c8", "#1b1f27", "#a1662f", "#d1499b")


def class_colour(class_id: int) -> str:
    return _CLASS_COLOURS[class_id % len(_CLASS_COLOURS)]
