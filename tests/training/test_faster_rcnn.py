import logging
import math
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from helpers import pavecam, rows, shared, write_bars, write_video
from pavecam.calibration.precision import calibrate_precision
from pavecam.export.calibrated import export_calibrated
from pavecam.export.onnx_file import check_against_torch, export_onnx
from pavecam.runtime.backend_choice import open_backend
from pavecam.runtime.errors import InputError
from pavecam.training.batches import NO_BOX, Batch
from pavecam.training.checkpoint import Checkpoint
from pavecam.training.evaluation import POOLED, evaluate, open_model
from pavecam.training.faster_rcnn import ANCHOR_CODER, FasterRcnnArchitecture
from pavecam.training.faster_rcnn_loss import faster_rcnn_loss, image_class_loss, proposal_loss
from pavecam.training.recipe import RECIPES, LossWeights, read_recipe
from pavecam.training.sampling import split
from pavecam.training.trainer import train

RECIPE = """
source = [{{ path = "train" }}]
validation = [{{ path = "val" }}]
start_from = "random"
batch_size = 4
side_px = 96
apage_patch_px = false
stretch_contrast = true
checkpoint_every_steps = {every}
optimiser.warmup_steps = 5
[network]
kind = "faster-rcnn"
backbone = "resnet10t"
width = 16
proposals = 20
anchors_px = [[16, 48], [48, 16]]
pooling = "{pooling}"
[[phase]]
steps = {steps}
side_px = 96
"""


def write_recipe(folder, steps, every=1000, pooling="align"):
    write_bars(folder / "train", 16, 0)
    write_bars(folder / "val", 8, 1)
    (folder / "recipe.toml").write_text(RECIPE.format(steps=steps, every=every, pooling=pooling))
    return folder / "recipe.toml"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faster-rcnn")
    export_onnx(folder / "model.onnx", train(write_recipe(folder, 120), folder))
    return folder


def test_it_learns_boxes_and_the_whole_photos_class(trained):
    scores = evaluate([trained / "val"], open_model(trained / "model.onnx"))[POOLED]
    assert scores.boxes.map50 > 0.6
    assert scores.confusion.accuracy > 0.8
    assert all(each.image_scores.shape == (5,) for each in scores.found)


def test_detect_and_replay_take_it(trained, tmp_path):
    model = ("--model", trained / "model.onnx")
    ran = pavecam("detect", trained / "val", *model, "--out", "a.csv", "--image-classes", "b.csv", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert "lower precision" not in ran.stderr
    assert [row["class"] for row in rows(tmp_path / "b.csv")[:2]] == ["transverse_crack", "longitudinal_crack"]
    video = write_video(tmp_path / "clip.mp4", [cv2.imread(str(trained / "val" / "1.png"))] * 3)
    ran = pavecam("replay", video, *model, "--every-frame", "--out", tmp_path / "drive")
    assert ran.returncode == 0, ran.stderr
    found = {(row["frame"], row["class"]) for row in rows(tmp_path / "drive" / "detections.csv")}
    assert found >= {(str(frame), "longitudinal_crack") for frame in range(3)}


def test_the_shipped_one_finds_real_damage():
    ran = pavecam("evaluate", shared("rdd") / "India" / "val", "--model", "faster-rcnn")
    assert ran.returncode == 0, ran.stderr
    assert float(re.search(r"mAP50 ([\d.]+)", ran.stdout)[1]) > 0.15


def test_what_only_ddacdn_can_do_is_refused(trained, tmp_path):
    with pytest.raises(InputError, match="only a DDACDN"):
        calibrate_precision(trained / "model.onnx", [trained / "val"], "fp16", tmp_path / "out.onnx")
    with pytest.raises(InputError, match="only the CPU"):
        open_backend(trained / "model.onnx", "cuda")


@pytest.mark.parametrize("layer", ["regress", "classify.region", "classify.image"])
def test_the_exports_check_notices_other_weights(trained, layer):
    checkpoint = Checkpoint.load(trained / "model.safetensors")
    with torch.no_grad():
        checkpoint.network.get_submodule(layer).bias[0] += 0.5
    with pytest.raises(InputError, match="differs from its checkpoint"):
        check_against_torch(trained / "model.onnx", checkpoint)


@pytest.mark.skipif(torch.cuda.is_available(), reason="GPU kernels do not repeat bit for bit")
def test_the_pooling_variant_resumes_exactly(tmp_path):
    def interrupt(step, total):
        if step == 3:
            raise KeyboardInterrupt

    recipe = write_recipe(tmp_path, 4, every=2, pooling="pool")
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "resumed", progress=interrupt)
    resumed, straight = (Checkpoint.load(train(recipe, tmp_path / name)).network for name in ("resumed", "straight"))
    torch.testing.assert_close(resumed.state_dict(), straight.state_dict(), rtol=0, atol=0)


def test_the_pooling_variant_exports_for_the_cpu_alone(trained, tmp_path, caplog):
    aligned = Checkpoint.load(trained / "model.safetensors")
    pooled = replace(aligned, architecture=aligned.architecture.model_copy(update={"pooling": "pool"}))
    pooled.save(tmp_path / "model.safetensors")
    (tmp_path / "model-int8-cpu.onnx").write_text("an earlier checkpoint's")
    assert export_calibrated(tmp_path / "model.safetensors", [trained / "val"]) == {"CPU": tmp_path / "model.onnx"}
    assert "stays in FP32" not in caplog.text
    assert [path.name for path in tmp_path.glob("*.onnx")] == ["model.onnx"]
    with pytest.raises(InputError, match="differs from its checkpoint"):
        check_against_torch(tmp_path / "model.onnx", aligned)


@pytest.mark.parametrize("class_ids", [[[0], [NO_BOX]], [[], []]])
def test_every_weight_gets_a_gradient_on_the_pictures_own_device(class_ids):
    """Several processes need all of them, even from photos without a box."""
    torch.manual_seed(0)
    network = FasterRcnnArchitecture(kind="faster-rcnn", backbone="resnet10t", width=8).build(2)
    images, ids = torch.randint(255, (2, 64, 64, 3), dtype=torch.uint8), torch.tensor(class_ids, dtype=torch.int64)
    boxes_px, boxed = torch.tensor([8.0, 8, 40, 56]).expand(*ids.shape, 4), torch.tensor([True, True])
    batch = Batch(images, boxes_px, ids, boxed, ~boxed, 2)
    with torch.device("meta"):  # where a tensor lands if no device is named, as it would on the CPU beside a GPU
        losses, outputs = faster_rcnn_loss(network, batch, LossWeights()), network.outputs(images)
    losses.total.backward()
    assert all(each.isfinite().all() for each in (*outputs, *(weight.grad for weight in network.parameters())))


def test_only_roi_align_sees_a_shift_of_less_than_a_cell():
    features = torch.randn(1, 8, 12, 12, generator=torch.Generator().manual_seed(0))
    regions = torch.tensor([[32.0, 32, 144, 144], [35, 35, 147, 147]])
    for pooling, same in (("pool", True), ("align", False)):
        network = FasterRcnnArchitecture(kind="faster-rcnn", backbone="resnet10t", width=8, pooling=pooling).build(2)
        assert torch.equal(*network.eval().second_stage(features, [regions])[0]) == same


def test_new_classes_keep_what_was_learnt_of_the_old(trained):
    checkpoint, images = (
        Checkpoint.load(trained / "model.safetensors"),
        torch.full((1, 64, 64, 3), 99, dtype=torch.uint8),
    )
    before = checkpoint.network.first_stage(images).image_logits
    checkpoint.network.change_classes(checkpoint.info.classes, ["manhole", "transverse_crack"])
    torch.testing.assert_close(checkpoint.network.first_stage(images).image_logits[:, 1:], before[:, [1, 4]])


def test_equations_3_to_8():
    offsets = ANCHOR_CODER.encode_single(torch.tensor([[10.0, 0, 50, 20]]), torch.tensor([[0.0, 0, 20, 40]]))
    assert offsets[0].tolist() == pytest.approx([1, -0.25, math.log(2), math.log(0.5)])
    loss = proposal_loss(torch.tensor([0.2, 0.6]), torch.tensor([[0.5, -3.0, 0, 0]]), torch.zeros(1, 4), 10)
    assert loss.item() == pytest.approx((0.4 + 10 / 1200 * (0.125 + 2.5)) / 2)


def test_a_photos_classes_share_its_weight_and_an_unlabelled_one_has_none():
    logits = torch.tensor([[0.5, 0.3, 0.2]] * 3).log()
    loss = image_class_loss(logits, torch.tensor([[0, 1, 1], [-1, -1, -1], [0, -1, -1]]), torch.tensor([1, 1, 0]))
    assert loss.item() == pytest.approx(-((math.log(0.5) + math.log(0.3)) / 2 + math.log(0.2)) / 3)


def test_a_split_gives_each_photo_one_part():
    parts = split(range(19_300), (0.6, 0.1, 0.3), seed=0)
    assert [len(part) for part in parts] == [11_580, 1930, 5790]  # the paper's counts
    assert np.array_equal(np.sort(np.concatenate(parts)), np.arange(19_300))
    assert split(range(5), (1, 0, 0), seed=3) == [[0, 1, 2, 3, 4], [], []]


def test_the_papers_recipe_runs(tmp_path, caplog):
    paper = read_recipe(RECIPES / "faster-rcnn-paper.toml")
    assert (paper.network.proposals, paper.loss.anchor_iou, paper.optimiser.betas) == (1200, 0.75, (0.7, 0.99))
    for labels in write_bars(tmp_path / "photos", 10).glob("*.xml"):
        labels.write_text(labels.read_text().replace("D00", "Linear crack").replace("D10", "Non-linear crack"))
    text = (RECIPES / "faster-rcnn-paper.toml").read_text(encoding="utf-8")
    smaller = {"imagenet": "random", "resnet152.a1_in1k": "resnet14t", "width = 512": "width = 8", "= 2500": "= 1"}
    for full, small in (smaller | {"= 64\n": "= 3\n", "[800, 512]": "[96, 64]", "= 640": "= 96"}).items():
        text = text.replace(full, small)
    (tmp_path / "small.toml").write_text(text, encoding="utf-8")
    with caplog.at_level(logging.INFO, "pavecam"):
        checkpoint = Checkpoint.load(train(tmp_path / "small.toml", tmp_path / "run"))
    assert checkpoint.info.provenance["training"].startswith("2 steps of 3 on 6 photos")
    assert caplog.messages[-1].startswith("Test mAP50")
    assert caplog.messages[-1].endswith("on 3 photos.")
