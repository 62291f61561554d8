"""The files that set up a task in CVAT and a project in Label Studio."""

import io
import zipfile
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from .formats import Files, json_file, text_file
from .proposals import IMAGES, Proposals, ProposedPhoto


def cvat_files(proposals: Proposals, annotations: Files) -> Files:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in annotations.items():
            zipped.writestr(name, content)
    labels = [{"name": name, "type": "rectangle", "attributes": []} for name in proposals.classes]
    return {"cvat/annotations.zip": archive.getvalue(), "cvat/labels.json": json_file(labels)}


def label_studio_files(proposals: Proposals, folder_name: bytes) -> Files:
    """Label Studio imports only its own JSON. It keeps predictions apart from what people have labelled."""
    interface = [
        "<View>",
        '  <Image name="image" value="$image" zoomControl="true"/>',
        '  <RectangleLabels name="label" toName="image">',
        *(f"    <Label value={quoteattr(name)}/>" for name in proposals.classes),
        "  </RectangleLabels>",
        "</View>",
    ]
    tasks = [
        {
            "data": {"image": f"/data/local-files/?d={quote(folder_name)}/{IMAGES}/{quote(photo.name)}"},
            "predictions": [{"model_version": proposals.mark, "result": _regions(photo, proposals)}],
        }
        for photo in proposals.photos
    ]
    # Not .xml, which readers of the data set would take for Pascal VOC.
    return {"label-studio/interface.txt": text_file(interface), "label-studio/tasks.json": json_file(tasks)}


def _regions(photo: ProposedPhoto, proposals: Proposals) -> list[dict[str, object]]:
    width, height = photo.size
    return [
        {
            "id": f"box{number}",
            "type": "rectanglelabels",
            "from_name": "label",
            "to_name": "image",
            "original_width": width,
            "original_height": height,
            "score": box.confidence,
            "value": {
                "x": 100 * box.left / width,
                "y": 100 * box.top / height,
                "width": 100 * box.size[0] / width,
                "height": 100 * box.size[1] / height,
                "rotation": 0,
                "rectanglelabels": [proposals.classes[box.class_id]],
            },
        }
        for number, box in enumerate(photo.boxes(), 1)
    ]
