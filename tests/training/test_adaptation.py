import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from helpers import write_bars, write_video
from in_process import run_here
from pavecam.runtime.detections import Detections
from pavecam.runtime.errors import InputError
from pavecam.runtime.onnx_backend import OnnxBackend
from pavecam.training.adaptation import adapt, hold_out
from pavecam.training.checkpoint import Checkpoint
from pavecam.training.labelled import LabelledPhoto
from pavecam.training.picking import doubt, most_useful
from pavecam.training.sampling import Draws
from pavecam.training.self_labels import self_labelled


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """The shipped weights, for small pictures."""
    shipped, path = Checkpoint.load(), tmp_path_factory.mktemp("start") / "small.safetensors"
    Checkpoint(shipped.network, shipped.architecture, shipped.info.model_copy(update={"side_px": 96})).save(path)
    return path


def photo(name, *class_ids, labels="boxes"):
    return LabelledPhoto(name, np.zeros((0, 4), np.float32), np.array(class_ids, int), labels=labels)


def found(*rows):
    table = np.float32(rows).reshape(-1, 2)
    return Detections(np.arange(4 * len(table), dtype=np.float32).reshape(-1, 4), table[:, 1], table[:, 0].astype(int))


def class_folders(bars, folder, names=("transverse_crack", "longitudinal_crack")):
    for path in bars.glob("*.png"):
        (folder / names[int(path.stem) % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / names[int(path.stem) % 2])
    return folder


def test_target_classes_take_turns():
    photos = [photo(index, 0) for index in range(30)] + [photo("rare", 1), photo("sound")]
    drawn = Counter(Draws(photos, 0, by_class=True)[number].path for number in range(90))
    assert drawn == {"rare": 30, "sound": 30} | dict.fromkeys(range(30), 1)


def test_an_image_level_label_keeps_the_best_boxes_of_its_class():
    photos = [photo("a", 1, labels="classes"), photo("missed", 2, labels="classes"), photo("sound", labels="classes")]
    boxes = found((0, 0.9), (1, 0.1), (1, 0.08), (1, 0.02))
    labelled = self_labelled(photos, [boxes] * 3)
    assert [(each.path, each.class_ids.tolist()) for each in labelled] == [("a", [1, 1]), ("sound", [])]
    assert np.array_equal(labelled[0].boxes_px, boxes.boxes_px[1:3])


@pytest.mark.parametrize("unboxed", [photo("a", 1, labels="classes"), photo("a", labels="none")])
def test_a_box_without_area_is_no_label(unboxed):
    boxes = found((1, 0.9), (1, 0.8))
    boxes.boxes_px[0] = 0, 10, 0, 50
    assert np.array_equal(self_labelled([unboxed], [boxes])[0].boxes_px, boxes.boxes_px[1:])


def test_the_last_quarter_of_each_class_is_held_out():
    photos = [photo(index, index // 8) for index in range(12)] + [photo("unknown", labels="none")] * 9
    kept, held = hold_out(photos)
    assert ([each.path for each in held], len(kept)) == ([6, 7, 11], 18)


def test_a_few_boxes_give_a_better_model_ready_for_a_survey(start, tmp_path):
    bars = write_bars(tmp_path / "bars", 48)
    printed = run_here("adapt", bars, "--model", start, "--steps", 45, "--out", tmp_path / "out")
    assert "On 12 held-out photos, mAP50 was" in printed
    assert "The adapted model is kept" in printed
    model = printed.split("on a GPU: ")[1].strip()
    assert OnnxBackend(Path(model)).info.provenance["training"].startswith("45 steps of 16 on 36 photos")


def test_image_level_labels_alone_teach_the_classes(start, tmp_path):
    swapped = class_folders(write_bars(tmp_path / "bars", 40), tmp_path / "mine", ("pothole", "alligator_crack"))
    result = adapt([swapped], tmp_path / "out", model=start, steps=45)
    assert result.measure == "image-level mAP"
    assert result.after > max(0.8, result.before)


def test_a_worse_model_is_not_kept(start, tmp_path):
    right = class_folders(write_bars(tmp_path / "bars", 24), tmp_path / "right")
    wrong = class_folders(write_bars(tmp_path / "more", 24, 1), tmp_path / "wrong", ("D00", "D10"))
    result = adapt([wrong], tmp_path / "out", model=start, held_out=[right], steps=45)
    assert result.after < result.before
    torch.testing.assert_close(*(Checkpoint.load(path).network.state_dict() for path in (result.checkpoint, start)))


def test_a_model_from_unlabelled_video_waits_for_labels_to_judge_it(start, tmp_path):
    bars, out, steps = sorted(write_bars(tmp_path / "bars", 24).glob("*.png")), tmp_path / "out", []
    video = write_video(tmp_path / "drive.mp4", (cv2.imread(str(path)) for path in bars))
    result = adapt([video], out, model=start, steps=3)
    assert (result.measure, len(result.trained_on), result.improved) == ("boxes a photo", 24, False)
    torch.testing.assert_close(*(Checkpoint.load(path).network.state_dict() for path in (result.checkpoint, start)))
    labelled = [write_bars(tmp_path / "labelled", 6, 1)]
    judged = adapt([video], out, model=start, held_out=labelled, steps=3, progress=lambda *step: steps.append(step))
    assert (judged.measure, steps) == ("mAP50", [])
    with pytest.raises(InputError, match="another recipe"):
        adapt([video], out, model=start, steps=6)


def test_what_cannot_be_judged_is_refused(start, tmp_path):
    bars = write_bars(tmp_path / "bars", 8)
    with pytest.raises(InputError, match="2 held-out photos cannot tell"):
        adapt([bars], tmp_path / "out", model=start)
    with pytest.raises(InputError, match="in both training and validation"):
        adapt([bars], tmp_path / "out", model=start, held_out=[bars])
    assert not (tmp_path / "out").exists()


def test_picking_prefers_doubt_and_variety():
    assert doubt(found((0, 0.2), (0, 0.1), (1, 0.8)), (0.2, 0.4)) == pytest.approx(1.25)
    looks = np.float32([[0], [0], [0.1], [5], [-5]])
    assert most_useful(np.array([1, 1, 0.9, 0.5, 0]), looks, 9) == [0, 3, 4, 2]


def test_pick_copies_photos_and_frames(start, tmp_path):
    bars = write_bars(tmp_path / "footage", 3)
    write_video(bars / "drive.MP4", (255 - cv2.imread(str(path)) for path in sorted(bars.glob("*.png"))))
    run_here("pick", bars, "--count", 5, "--model", start, "--out", tmp_path / "out")
    picked = sorted((tmp_path / "out").iterdir())
    assert [path.name[:4] for path in picked] == ["0001", "0002", "0003", "0004", "0005"]
    assert {path.suffix for path in picked} == {".png", ".jpg"}
