"""Pictures for people: a frame with its boxes drawn, and a photo of each box."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .detections import Detections
from .pictures import WHOLE, Picture, Region, view
from .preprocess import Image, Size

_LONGEST_SIDE_PX = 1280
_PHOTO_SIDE_PX, _PHOTO_QUALITY = 400, 85
_PHOTO_MARGIN_SHARE = 0.02
_COLOURS_BGR = ((0, 159, 230), (233, 180, 86), (167, 121, 204), (66, 228, 240), (115, 158, 0), (0, 94, 213))
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.5


def annotate(
    picture: Picture, detections: Detections, classes: Sequence[str], side_px: int = _LONGEST_SIDE_PX
) -> Image:
    bgr = view(picture, WHOLE.region(picture.size), side_px)
    boxes = np.rint(detections.boxes_px * bgr.shape[1] / picture.size[0]).astype(int).tolist()
    for (x1, y1, x2, y2), confidence, class_id in zip(boxes, detections.confidences, detections.class_ids, strict=True):
        colour, label = _COLOURS_BGR[class_id % len(_COLOURS_BGR)], f"{classes[class_id]} {confidence:.2f}"
        (width, height), descent = cv2.getTextSize(label, _FONT, _FONT_SCALE, 1)
        left, top = max(0, min(x1, bgr.shape[1] - width)), max(0, y1 - height - descent)
        cv2.rectangle(bgr, (x1, y1), (x2, y2), colour, 2)
        cv2.rectangle(bgr, (left, top), (left + width, top + height + descent), colour, cv2.FILLED)
        cv2.putText(bgr, label, (left, top + height), _FONT, _FONT_SCALE, (0, 0, 0), 1, cv2.LINE_AA)
    return bgr


def photo_regions(boxes_px: ArrayLike, picture: Size, road: Region) -> list[Region]:
    """Each box with a little road around it, and nothing from outside the road crop."""
    margin_px = max(1.0, _PHOTO_MARGIN_SHARE * max(picture))
    widened = np.rint(np.asarray(boxes_px) + margin_px * np.array([-1, -1, 1, 1]))
    return [Region(*region) for region in np.clip(widened, road[:2] * 2, road[2:] * 2).astype(int).tolist()]


def photos_jpeg(picture: Picture, detections: Detections, road: Region) -> list[bytes]:
    views = (view(picture, region, _PHOTO_SIDE_PX) for region in photo_regions(detections.boxes_px, picture.size, road))
    return [cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _PHOTO_QUALITY])[1].tobytes() for bgr in views]
