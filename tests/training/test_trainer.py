import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import PAVECAM, write_bars
from in_process import run_here
from live_rig import free_port
from pavecam.export.onnx_file import export_onnx
from pavecam.runtime.errors import InputError
from pavecam.runtime.onnx_backend import OnnxBackend
from pavecam.training.checkpoint import Checkpoint
from pavecam.training.evaluation import POOLED, evaluate, open_model
from pavecam.training.optimisers import orthogonalise
from pavecam.training.recipe import RECIPES, read_recipe
from pavecam.training.trainer import read_folders, train

RECIPE = """
source = [{{ path = "source" }}]
target = [{{ path = "target", top_down = true }}]
validation = [{{ path = "val" }}]
batch_size = 6
target_batch_size = 2
side_px = 96
checkpoint_every_steps = {every}
{keys}
[[phase]]
steps = {steps}
side_px = 96
mosaic_share = 0.2
[optimiser]
warmup_steps = 5
{optimiser}
"""


def interrupt_at_step_3(step, total):
    if step == 3:
        raise KeyboardInterrupt


@pytest.fixture
def recipe(tmp_path):
    for seed, name in enumerate(("source", "target", "val")):
        write_bars(tmp_path / name, 16, seed)

    def write(steps=2, every=100, keys="", optimiser=""):
        (tmp_path / "recipe.toml").write_text(RECIPE.format(steps=steps, every=every, keys=keys, optimiser=optimiser))
        return tmp_path / "recipe.toml"

    return write


@pytest.mark.parametrize("head", ["", "network.anchors_px = [[[16, 40], [40, 16]], [[30, 30]], [[90, 90]]]"])
def test_a_network_learns_from_random_weights(recipe, tmp_path, monkeypatch, head):
    monkeypatch.chdir(tmp_path)
    run_here("train", recipe(100, keys=f'start_from = "random"\n{head}'))
    checkpoint = tmp_path / "runs" / "recipe" / "model.safetensors"
    assert evaluate([tmp_path / "val"], open_model(checkpoint))[POOLED].boxes.map50 > 0.6
    assert Checkpoint.load(checkpoint).info.thresholds[:2] != (0.25, 0.25)


@pytest.mark.skipif(torch.cuda.is_available(), reason="GPU kernels do not repeat bit for bit")
@pytest.mark.parametrize("optimiser", ['kind = "muon"\nfrozen_layers = ["conv_stem", "bn1"]', 'kind = "adamw"'])
def test_an_interrupted_run_resumes_exactly(recipe, tmp_path, optimiser, monkeypatch):
    monkeypatch.setattr("pavecam.training.loop._MOST_UNSAVED_S", float("inf"))
    path, resumed_steps = recipe(6, every=2, optimiser=optimiser), []

    with pytest.raises(KeyboardInterrupt):
        train(path, tmp_path / "resumed", progress=interrupt_at_step_3)
    resumed = Checkpoint.load(
        train(path, tmp_path / "resumed", progress=lambda step, total: resumed_steps.append(step))
    )
    straight = Checkpoint.load(train(path, tmp_path / "straight"))
    assert resumed_steps == [3, 4, 5, 6]
    torch.testing.assert_close(resumed.network.state_dict(), straight.network.state_dict(), rtol=0, atol=0)


@pytest.mark.skipif(torch.cuda.is_available(), reason="GPU kernels do not repeat bit for bit")
def test_a_run_resumes_with_the_boxes_that_it_gave_itself(recipe, tmp_path):
    path = recipe(4, every=2)
    text = (
        path.read_text()
        .replace("top_down = true", "labelled = false")
        .replace("mosaic_share", "self_label = true\nmosaic_share")
    )
    path.write_text(text)
    with pytest.raises(KeyboardInterrupt):
        train(path, tmp_path / "resumed", progress=interrupt_at_step_3)
    resumed, straight = (Checkpoint.load(train(path, tmp_path / name)) for name in ("resumed", "straight"))
    torch.testing.assert_close(resumed.network.state_dict(), straight.network.state_dict(), rtol=0, atol=0)


def test_a_slow_run_is_saved_before_its_checkpoint_step(recipe, tmp_path, monkeypatch):
    monkeypatch.setattr("pavecam.training.loop._MOST_UNSAVED_S", 0)
    with pytest.raises(KeyboardInterrupt):
        train(recipe(6), tmp_path / "run", progress=interrupt_at_step_3)
    assert Checkpoint.load(tmp_path / "run" / "model.safetensors").info.provenance["training"].startswith("3 steps")


def test_another_recipe_does_not_overwrite_a_run(recipe, tmp_path):
    weights = train(recipe(keys="seed = 20260504093000"), tmp_path / "run").read_bytes()
    with pytest.raises(InputError, match="another recipe"):
        train(recipe(keys="seed = 1"), tmp_path / "run")
    assert (tmp_path / "run" / "model.safetensors").read_bytes() == weights


def test_new_classes_keep_what_was_learnt_of_the_old():
    checkpoint, images = Checkpoint.load(), torch.randint(255, (1, 64, 64, 3), dtype=torch.uint8)
    before = checkpoint.network(images)[0]
    checkpoint.network.head.change_classes(checkpoint.info.classes, ["manhole", "pothole"])
    after = checkpoint.network(images)[0]
    torch.testing.assert_close((after.boxes_px, after.scores()[..., 1]), (before.boxes_px, before.scores()[..., 3]))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("bach_size = 3", "bach_size: Extra"),
        ("network.kind = 'yolo'", "kind must be ddacdn or faster-rcnn"),
        ("network = { kind = 'faster-rcnn', neck_widths = [8, 8, 8] }", r"toml: network.neck_widths: Extra[^;]*$"),
        ("network.kind = 'faster-rcnn'", "another network"),
        ("split = [0.6, 0.1, 0.1]", "add up to 1"),
        ("split = [0.01, 0.5, 0.49]", "without any of the 16 photos"),
        ("loss.anchor_iou = 0.5", "anchor_iou has no effect on a ddacdn"),
        ("network.kind = 'faster-rcnn'\nloss.gamma = 2", "gamma has no effect on a faster-rcnn"),
        ("start_from = 'random'\nnetwork = { kind = 'faster-rcnn', backbone = 'mobilenetv3_small_050' }", "ResNet"),
        ("seed = ", "not TOML"),
        ('classes = ["rut"]', "no box of rut"),
        ('start_from = "recipe.toml"', "not a safetensors"),
        ("network.neck_widths = [8, 8, 8]", "another network"),
        ('start_from = "random"\nnetwork.backbone = "no_such_net"', "no_such_net cannot be loaded"),
    ],
)
def test_a_faulty_recipe_names_its_fault(recipe, tmp_path, keys, cause):
    with pytest.raises(InputError, match=cause):
        train(recipe(keys=keys), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_no_photo_is_both_trained_and_tested_on(recipe, tmp_path):
    path = recipe(keys="split = [0.7, 0, 0.3]")
    path.write_text(path.read_text().replace('path = "target"', 'path = "source"'))
    with pytest.raises(InputError, match="in both training and test"):
        train(path, tmp_path / "run")


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_packaged_recipes_train_on_train_splits_only(path):
    recipe = read_recipe(path)
    trained_on = {Path(folder.path).name for folder in recipe.source + recipe.target}, recipe.split
    own_split = path.stem == "faster-rcnn-paper"
    assert trained_on == (({"photos"}, (0.6, 0.1, 0.3)) if own_split else ({"train"}, (1, 0, 0)))


def test_muon_evens_out_singular_values():
    matrix = torch.randn(40, 12, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, 1.5, 12)
    assert (torch.linalg.svdvals(orthogonalise(matrix)) - 1).abs().max() < 0.35


def test_mixed_precision_stays_close_to_fp32(recipe, tmp_path):
    start = Checkpoint.load().network.head.predict[0].bias
    mixed, full = (
        Checkpoint.load(train(recipe(2, keys=f"mixed_precision = {choice}"), tmp_path / choice))
        .network.head.predict[0]
        .bias
        - start
        for choice in ("true", "false")
    )
    assert not torch.equal(mixed, full)
    assert torch.cosine_similarity(mixed, full, dim=0) > 0.5


def test_two_processes_learn_from_different_batches(recipe, tmp_path):
    path = recipe(3, keys="mixed_precision = false")
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [*torchrun, "--no-python", *PAVECAM, "train", path, "--out", tmp_path / "two"],
        env=environment,
        check=True,
        timeout=600,
    )
    two, one = Checkpoint.load(tmp_path / "two" / "model.safetensors"), Checkpoint.load(train(path, tmp_path / "one"))
    assert two.info.provenance["training"] == "3 steps of 12 on 32 photos, from shipped weights"
    # With the same batches in both processes, their mean gradient would be the single run's.
    assert (two.network.head.predict[0].weight - one.network.head.predict[0].weight).abs().mean() > 1e-5
    with pytest.raises(InputError, match="another number of processes"):
        train(path, tmp_path / "two")


def test_the_papers_recipe_runs_on_the_published_layouts(tmp_path):
    country, bars = tmp_path / "RDD2020" / "train" / "Japan", write_bars(tmp_path / "bars", 8)
    for suffix, folder in ((".png", country / "images"), (".xml", country / "annotations" / "xmls")):
        shutil.copytree(bars, folder, ignore=lambda _, names, suffix=suffix: [n for n in names if suffix not in n])
    for split in ("train", "test"):
        for index, name in enumerate(["crack", "massive_crack", "loose", "transverse_crack", "mending", "normal"]):
            (tmp_path / "CQU-BPDD" / split / name).mkdir(parents=True)
            shutil.copy(bars / f"{index}.png", tmp_path / "CQU-BPDD" / split / name)
    paper = read_recipe(RECIPES / "paper.toml")
    assert (sum(phase.epochs for phase in paper.phase), paper.phase[0].size_px) == (300, (800, 704))
    target = read_folders(paper.target, tmp_path, paper.classes)
    assert {photo.path.parent.name: photo.class_ids.tolist() for photo in target} == {
        "crack": [2],
        "massive_crack": [2],
        "loose": [3],
        "transverse_crack": [1],
        "normal": [],
    }
    text = (RECIPES / "paper.toml").read_text(encoding="utf-8")
    small = text.replace("epochs = 100", "epochs = 1").replace("[800, 704]", "[96, 64]").replace("= 736", "= 96")
    (tmp_path / "small.toml").write_text(small, encoding="utf-8")
    checkpoint = train(tmp_path / "small.toml", tmp_path / "run")
    assert Checkpoint.load(checkpoint).info.provenance["training"].startswith("3 steps of 16 on 13 photos")
    export_onnx(tmp_path / "paper.onnx", checkpoint)
    assert len(OnnxBackend(tmp_path / "paper.onnx").run(np.zeros((64, 96, 3), np.uint8))[0]) == 3 * (96 + 24 + 6)
