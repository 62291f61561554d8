"""KML, for Google Earth and phone maps."""

import re
from html import escape
from pathlib import Path

import shapely

from .colours import CONDITION_COLOURS, class_colour
from .layer import Layer

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DEFECT_FIELDS = ("confidence", "sightings", "length_m", "width_m", "position_error_m")


def write_kml(segments: Layer, defects: Layer, classes: list[str], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"><Document>\n')
        for number, colour in enumerate(CONDITION_COLOURS.values()):
            file.write(_style(f"segment{number}", f"<LineStyle>{_colour(colour)}<width>5</width></LineStyle>"))
        for number in range(len(classes)):
            file.write(
                _style(
                    f"defect{number}",
                    f"<IconStyle>{_colour(class_colour(number))}</IconStyle><LabelStyle><scale>0</scale></LabelStyle>",
                )
            )

        file.write("<Folder><name>segments</name>\n")
        for row, line in zip(segments.rows(), segments.geometries, strict=True):
            fields = dict(zip(segments.columns, row, strict=True))
            corners = " ".join(f"{x},{y}" for x, y in shapely.get_coordinates(line).tolist())
            title = f"{fields['road']}, {fields['start_m']:.0f} to {fields['end_m']:.0f} m"
            style = f"segment{list(CONDITION_COLOURS).index(fields['condition'])}"
            lines = "<br>".join(escape(f"{name}: {value}") for name, value in fields.items() if value is not None)
            geometry = f"<LineString><tessellate>1</tessellate><coordinates>{corners}</coordinates></LineString>"
            file.write(_placemark(title, lines, style, geometry))

        file.write("</Folder><Folder><name>defects</name>\n")
        columns = (defects.columns[name].tolist() for name in ("id", "class", "longitude", "latitude", *_DEFECT_FIELDS))
        template = "<br>".join(f"{name}: {{}}" for name in _DEFECT_FIELDS)
        for number, name, x, y, *numbers in zip(*columns, strict=True):
            geometry = f"<Point><coordinates>{x},{y}</coordinates></Point>"
            file.write(
                _placemark(f"{number} {name}", template.format(*numbers), f"defect{classes.index(name)}", geometry)
            )
        file.write("</Folder></Document></kml>\n")


def _colour(rgb: str) -> str:
    return f"<color>ff{rgb[5:7]}{rgb[3:5]}{rgb[1:3]}</color>"


def _style(name: str, body: str) -> str:
    """Earth would show a name as HTML in the balloon, so that shows only the description, which is escaped as such."""
    return f'<Style id="{name}">{body}<BalloonStyle><text>$[description]</text></BalloonStyle></Style>\n'


def _placemark(title: str, description_html: str, style: str, geometry: str) -> str:
    text = _NOT_XML.sub("", f"<name>{escape(title)}</name><description>{escape(description_html)}</description>")
    return f"<Placemark>{text}<styleUrl>#{style}</styleUrl>{geometry}</Placemark>\n"
