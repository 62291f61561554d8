import json
import os
import re
import signal
import subprocess
import sys
import time
import zipfile
from urllib.parse import unquote

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from helpers import SquareFinder, marked_picture, pavecam, rows, shared
from pavecam.runtime.detector import Detector
from pavecam.runtime.errors import InputError
from pavecam.runtime.photos import read_photo
from pavecam.training.datasets.reader import read_labelled
from pavecam.training.labelling.edges import CLASSES
from pavecam.training.labelling.label import label_photos

SQUARE_PX = [32, 64, 64, 96]
FORMATS = ("voc", "yolo", "coco")


def photo(path, index=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, marked_picture(index))[1].tobytes())
    return path


def label(inputs, out, **options):
    return label_photos(inputs, out, Detector(SquareFinder()), **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("label_format", FORMATS)
def test_awkward_names_are_read_back_with_their_own_boxes(tmp_path, label_format):
    names = ["a/1.jpg", "b/1.jpg", "b/1.png", "c/b/1.tif", "a-1.jpg", "X.jpg", "x.bmp", "classes.jpg", "சாலை.jpg"]
    names += ['#1 <"&%?>\n.v2.jpg', os.fsdecode(b"stra\xdfe.jpg"), "é" * 120 + ".jpg"]
    paths = [photo(tmp_path / "in" / name, 4 * index) for index, name in enumerate(names)]
    cv2.imwrite(str(tmp_path / "in/sound.png"), np.zeros((50, 70), np.uint8))
    out = tmp_path / "out"
    label([tmp_path / "in", paths[0]], out, label_format=label_format)
    originals = json.loads((out / "proposals.json").read_bytes())["originals"]
    assert {"a-1.jpg", "a-1-2.jpg", "சாலை.jpg"} <= set(originals)
    read = read_labelled(out, ["square"])
    assert len(read) == len(names) + 1
    boxes = {originals[each.path.name]: each.boxes_px for each in read}
    assert len(boxes[str(tmp_path / "in/sound.png")]) == 0
    for index, path in enumerate(paths):
        assert boxes[str(path)] == pytest.approx(np.add([SQUARE_PX], [8 * index, 0] * 2), abs=1.01)
    previews = re.findall(r'src="(.*?)"', (out / "previews.html").read_text(encoding="utf-8"))
    drawn = [np.ptp(read_photo(out / unquote(address)), axis=2).max() > 100 for address in previews]
    assert (len(drawn), sum(drawn)) == (len(read), len(names))


@pytest.mark.parametrize(
    ("label_format", "marked", "in_archive"),
    [
        ("voc", "annotations/a.xml", ["Annotations/a.xml", "labelmap.txt", "ImageSets/Main/default.txt"]),
        ("yolo", "data.yaml", ["obj.data", "obj.names", "train.txt", "obj_train_data/a.txt"]),
        ("coco", "annotations/instances_default.json", ["annotations/instances_default.json", "images/default/"]),
    ],
)
def test_every_format_is_marked_and_packed_for_cvat(tmp_path, label_format, marked, in_archive):
    label([photo(tmp_path / "a.jpg")], tmp_path / "out", label_format=label_format)
    assert b"machine-made" in (tmp_path / "out" / marked).read_bytes()
    with zipfile.ZipFile(tmp_path / "out/cvat/annotations.zip") as archive:
        assert set(archive.namelist()) == set(in_archive)
        assert b"machine-made" in archive.read(in_archive[0])


@pytest.mark.parametrize(
    ("label_format", "corrected", "left"),
    [("voc", "annotations/0.xml", 2), ("yolo", "labels/0.txt", 2), ("coco", "annotations/instances_default.json", 0)],
)
def test_uncorrected_proposals_are_told_from_labels(tmp_path, caplog, label_format, corrected, left):
    def counted():
        caplog.clear()
        read_labelled(tmp_path / "sets", ["square"])
        return sum(map(int, re.findall(r"(\d+) of 3 photos are just as pavecam label proposed", caplog.text)))

    out = tmp_path / "sets" / "first"
    label([photo(tmp_path / f"{index}.jpg") for index in range(3)], out, label_format=label_format)
    assert counted() == 3
    (out / corrected).write_bytes((out / corrected).read_bytes() + b"\n")  # its marks stay
    assert counted() == left
    (out / "proposals.json").write_text("[]")
    assert counted() == 0


def test_label_studio_gets_predictions_in_per_cent(tmp_path):
    label([photo(tmp_path / "a.jpg")], tmp_path / "R&D")
    (task,) = json.loads((tmp_path / "R&D/label-studio/tasks.json").read_bytes())
    assert task["data"]["image"] == "/data/local-files/?d=R%26D/images/a.jpg"
    ((region,),) = (prediction["result"] for prediction in task["predictions"])
    assert [region["value"][key] for key in ("x", "y", "width", "height")] == pytest.approx([10, 33, 10, 17], abs=1)
    assert region["value"]["rectanglelabels"] == ["square"]


@pytest.mark.parametrize(("orientation", "stored"), [(1, np.copy), (2, np.fliplr), (6, np.rot90)])
def test_copies_stand_upright_for_tools_that_ignore_exif(tmp_path, orientation, stored):
    exif, path = Image.Exif(), tmp_path / "a.jpg"
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored(marked_picture())).save(path, exif=exif)
    label([path], tmp_path / "out")
    (read,) = read_labelled(tmp_path / "out", ["square"])
    assert read.boxes_px[0] == pytest.approx(SQUARE_PX, abs=1)
    with Image.open(read.path) as copy:
        assert np.asarray(copy.crop(SQUARE_PX)).mean() > 240
        assert copy.getexif().get(ExifTags.Base.Orientation, 1) == 1
    assert (read.path.read_bytes() == path.read_bytes()) == (orientation == 1)


def test_existing_labels_are_never_overwritten(tmp_path):
    photo(tmp_path / "a.jpg")
    (tmp_path / "a.xml").write_text("a person's work")
    before = contents(tmp_path)
    for out in (tmp_path, tmp_path / "a.xml"):
        with pytest.raises(InputError, match="never overwritten"):
            label([tmp_path], out)
    assert contents(tmp_path) == before


def test_an_earlier_run_inside_the_folder_is_labelled_only_when_named(tmp_path, caplog):
    photo(tmp_path / "in/a.jpg")
    for source, out in (("in", "in/first"), ("in", "second"), ("in/first", "third")):
        assert len(label([tmp_path / source], tmp_path / out).proposals.photos) == 1
    assert caplog.text.count("lies inside") == 1


def test_nothing_is_made_when_no_photo_can_be_read(tmp_path):
    (tmp_path / "a.jpg").write_text("no photo")
    with pytest.raises(InputError, match=r"a\.jpg is empty, damaged"):
        label([tmp_path / "a.jpg"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_ctrl_c_leaves_a_whole_set_of_the_photos_done(tmp_path):
    def interrupt(done, total):
        if done == 2:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.3)

    with pytest.raises(KeyboardInterrupt):
        label([photo(tmp_path / f"{index}.jpg") for index in range(30)], tmp_path / "out", progress=interrupt)
    assert 2 <= len(read_labelled(tmp_path / "out", ["square"])) == len(list(tmp_path.glob("out/images/*"))) < 30


def test_the_command_runs_edges_without_extras_and_reports_a_damaged_photo_last(tmp_path):
    whole = photo(tmp_path / "in/good.jpg").read_bytes()
    (tmp_path / "in/cut.jpg").write_bytes(whole[: len(whole) // 2])
    code = "import sys; sys.modules.update(dict.fromkeys(['torch', 'yaml', 'onnxruntime', 'scipy', 'matplotlib']))"
    command = [sys.executable, "-c", f"{code}; from pavecam.cli.main import main; main()", "label", "in"]
    options = ["--method", "edges", "--format", "yolo", "--compare-enhancements", "--out", "out"]
    run = subprocess.run(command + options, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 2
    assert "cut.jpg is empty, damaged" in run.stderr
    assert [each.path.name for each in read_labelled(tmp_path / "out", CLASSES)] == ["good.jpg"]
    table = {row["method"]: row for row in rows(tmp_path / "out/enhancements.csv")}
    assert len(table) == 5
    assert float(table["sharpening"]["mse_mean"]) < float(table["log transformation"]["mse_mean"])
    assert f"{float(table['sharpening']['psnr_db_mean']):.2f}" in run.stdout


def test_the_command_proposes_what_detect_finds(tmp_path):
    road = shared("brazil/917200_RS_290_290RS294095_19450.jpg")
    options = (road, "--threshold", 0.1, "--backend", "cpu", "--out")
    assert pavecam("label", "--method", "model", *options, tmp_path / "out").returncode == 0
    assert pavecam("detect", *options, tmp_path / "found.csv").returncode == 0
    (read,), found = read_labelled(tmp_path / "out", CLASSES), rows(tmp_path / "found.csv")
    assert [CLASSES[class_id] for class_id in read.class_ids] == [row["class"] for row in found] != []
    corners = [[float(row[key]) for key in ("x1", "y1", "x2", "y2")] for row in found]
    assert read.boxes_px == pytest.approx(np.array(corners), abs=0.6)


def test_model_options_are_refused_with_edges(tmp_path):
    run = pavecam("label", photo(tmp_path / "a.jpg"), "--method", "edges", "--threshold", 0.5, "--out", tmp_path / "o")
    assert (run.returncode, "runs no model" in run.stderr) == (2, True)
