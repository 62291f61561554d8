"""The photos with their proposals drawn, and one page that shows them all."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

import cv2

from ...runtime.annotation import annotate
from ...runtime.pictures import Picture
from .formats import text_file
from .proposals import Proposals, ProposedPhoto

PAGE = "previews.html"
PREVIEWS = ".previews"  # hidden, or readers of the data set would learn them as photos of sound road


def write_preview(out: Path, photo: ProposedPhoto, picture: Picture, classes: Sequence[str]) -> None:
    jpeg = cv2.imencode(".jpg", annotate(picture, photo.found, classes), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    (out / PREVIEWS / f"{photo.stem}.jpg").write_bytes(jpeg.tobytes())


def preview_page(proposals: Proposals) -> bytes:
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Proposed boxes</title>',
        "<style>body{font-family:sans-serif} figure{display:inline-block;margin:6px} img{height:360px}</style>",
        f"<h1>Proposed boxes</h1><p>These are {escape(proposals.mark)}. Correct them before training on them.</p>",
    ]
    for photo in proposals.photos:
        address = f"{PREVIEWS}/{quote(photo.stem)}.jpg"
        lines.append(
            f'<figure><a href="{address}"><img src="{address}" loading="lazy" alt=""></a>'
            f"<figcaption>{escape(photo.name)} ({len(photo.found)})</figcaption></figure>"
        )
    return text_file(lines)
