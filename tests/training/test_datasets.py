import json
import logging

import numpy as np
import pytest
from PIL import ExifTags, Image

from helpers import write_bars, write_voc
from pavecam.runtime.errors import InputError
from pavecam.runtime.photos import photos_in, read_photo
from pavecam.training.datasets.reader import read_labelled
from pavecam.training.labelled import RDD_CLASSES

CLASSES = tuple(RDD_CLASSES.values())


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def photo(path, orientation=1):
    """200×100 as stored, with a white box from (20, 10) to (60, 30)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels, exif = np.zeros((100, 200), np.uint8), Image.Exif()
    pixels[10:30, 20:60], exif[ExifTags.Base.Orientation] = 255, orientation
    Image.fromarray(pixels).save(path, "JPEG", exif=exif)


def coco(file_name="a.jpg", **changes):
    annotation = {"image_id": 7, "category_id": 2, "bbox": [20, 10, 40, 20]} | changes
    images = [{"id": 7, "file_name": file_name, "width": 200, "height": 100}]
    return json.dumps(
        {"images": images, "annotations": [annotation], "categories": [{"id": 2, "name": "Transverse Crack"}]}
    )


@pytest.mark.parametrize(
    ("files", "given"),
    [
        ({"annotations/train.json": coco()}, "."),
        ({"annotations/train.json": "\ufeff" + coco("train\\a.jpg", image_id="7")}, "annotations/train.json"),
        ({"labels/train/a.txt": "1 0.2 0.2 0.2 0.2\n", "data.yaml": "names: [D40, D10]", "notes.json": "{}"}, "."),
        (
            {"labels/train/a.txt": "\ufeff\r\n3\t.2 .2 .2 .2\r\n", "set.yml": "names: {3: transverse-crack}"},
            "images/train",
        ),
        ({"images/train/a.txt": "0 .1 .1 .3 .15 .2 .3", "images/train/classes.txt": "D10\n"}, "."),
    ],
)
def test_every_format_gives_the_same_box(tmp_path, files, given):
    photo(tmp_path / "images" / "train" / "a.jpg")
    for name, text in files.items():
        write(tmp_path / name, text)
    (labelled,) = read_labelled(tmp_path / given, CLASSES)
    assert labelled.boxes_px == pytest.approx(np.array([[20, 10, 60, 30]]))
    assert labelled.class_ids.tolist() == [1]


def test_what_is_changed_or_left_out_is_counted(tmp_path, caplog):
    for name in ("a.JPG", "unlabelled.jpg"):
        photo(tmp_path / "JPEGImages" / name)
    write(tmp_path / "JPEGImages" / "broken.jpg", "no picture")
    objects = [
        ("d10", (20, 40, 100.5, 60)),
        (" Pothole ", (500, 10, 380, 0)),
        ("D44", (1, 1, 9, 9)),
        ("D00", (5, 5, 5, 50)),
    ]
    for name in ("a.xml", "broken.xml"):
        write_voc(tmp_path / name, (400, 200), objects)
    with caplog.at_level(logging.INFO):
        (labelled,) = read_labelled(tmp_path, CLASSES)
    assert labelled.boxes_px.tolist() == [[10, 20, 50.25, 30], [190, 0, 200, 5]]
    assert labelled.class_ids.tolist() == [1, 3]
    for remark in (
        "1 D44 boxes",
        "1 boxes without area",
        "1 unreadable",
        "1 photos without labels",
        "1 photos' boxes scaled",
        "broken.jpg",
    ):
        assert remark in caplog.text


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_without_the_exif_rotation_are_turned(tmp_path, orientation):
    photo(tmp_path / "a.jpg", orientation)
    write_voc(tmp_path / "a.xml", (200, 100), [("D40", (20, 10, 60, 30))])
    rows, columns = np.nonzero(read_photo(tmp_path / "a.jpg")[..., 0] > 128)
    expected = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert read_labelled(tmp_path, CLASSES)[0].boxes_px[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("size", "box", "cause"),
    [
        ((200, 100), ("1,5", 1, 9, 9), "xmin> is '1,5'"),
        ((200, 100), ("<", 1, 9, 9), "not plain XML"),
        ((100, 200), (1, 1, 9, 9), "on its side"),
    ],
)
def test_a_doubtful_voc_file_is_refused_by_name(tmp_path, size, box, cause):
    photo(tmp_path / "a.jpg")
    write_voc(tmp_path / "a.xml", size, [("D00", box)])
    with pytest.raises(InputError, match=f"a.xml.*{cause}"):
        read_labelled(tmp_path, CLASSES)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": "0 .2 .2 .2 .2"}, "nothing names them"),
        ({"a.txt": "0 40 20 40 20", "classes.txt": "D00"}, "line 1 is not a class with a box"),
        ({"a.txt": "0 0,2 0,2 0,2 0,2", "classes.txt": "D00"}, "'0,2', not a number"),
        ({"a.txt": "5 .2 .2 .2 .2", "classes.txt": "D00"}, "class 5, which has no name"),
        ({"set.json": coco()[:-9]}, "not JSON"),
        ({"set.json": coco(bbox=[1, 2])}, "annotations.0.bbox"),
        ({"set.json": coco(category_id=9)}, "the file lacks"),
        ({"set.json": coco("b.jpg")}, "named b, which is missing"),
        ({"one.json": coco(), "two.json": coco()}, "labelled in both"),
        ({}, "no usable photos"),
    ],
)
def test_other_doubtful_labels_name_their_cause(tmp_path, files, cause):
    photo(tmp_path / "set" / "a.jpg")
    for name, text in files.items():
        write(tmp_path / "set" / name, text)
    with pytest.raises(InputError, match=cause):
        read_labelled(tmp_path / "set", CLASSES)


def test_photos_of_the_same_name_go_with_the_nearest_labels(tmp_path):
    for seed, name in enumerate(("north", "south")):
        write_bars(tmp_path / name, 1, seed)
    assert [each.path.parent.name for each in read_labelled(tmp_path, CLASSES)] == ["north", "south"]


def test_a_folder_of_another_class_is_not_taken_for_sound(tmp_path):
    for name in ("D20", "Normal", "mending"):
        photo(tmp_path / name / "a.jpg")
    assert [(each.class_ids.tolist(), each.boxed) for each in read_labelled(tmp_path, CLASSES)] == [
        ([2], False),
        ([], False),
    ]


def test_bins_and_crops_are_no_part_of_a_data_set_and_linked_folders_are(tmp_path):
    folder = tmp_path / "set"
    for name in ("own", "$RECYCLE.BIN/S-1", "own/@eaDir", "report/crops", "report/reviewed", "../elsewhere"):
        write_bars(folder / name, 1)
    write(folder / "report" / "survey.json", "{}")
    for link, target in (("linked", "../elsewhere"), ("alias", "own"), ("own/loop", "..")):
        (folder / link).symlink_to(target)
    expected = [folder / name / "0.png" for name in ("linked", "own", "report/reviewed")]
    assert [each.path for each in read_labelled(folder, CLASSES)] == photos_in(folder) == expected
