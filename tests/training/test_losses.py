import math

import numpy as np
import pytest
import torch

from pavecam.training.assignment import CELLS_PER_BOX, assign
from pavecam.training.batches import NO_BOX, Batch
from pavecam.training.ddacdn import DdacdnArchitecture, Head, Predictions
from pavecam.training.losses import ddacdn_loss, domain_loss, focal_loss, giou, mk_mmd
from pavecam.training.recipe import LossWeights


def paper_focal(truth, logit, alpha=0.25, gamma=1.5):
    sigma = 1 / (1 + math.exp(-logit))
    cross_entropy = -(truth * math.log(sigma) + (1 - truth) * math.log(1 - sigma))
    weight = alpha * truth + (1 - alpha) * (1 - truth)
    return weight * (1 - ((1 - truth) * (1 - sigma) + truth * sigma)) ** gamma * cross_entropy


def looped_mmd(source, target):
    points = [*source, *target]
    unit = np.mean([np.sum((a - b) ** 2) for i, a in enumerate(points) for b in points[:i]])

    def mean_kernel(first, second):
        return np.mean(
            [
                math.exp(-np.sum((a - b) ** 2) / (unit * 2.0**power))
                for a in first
                for b in second
                for power in range(-2, 3)
            ]
        )

    return mean_kernel(source, source) + mean_kernel(target, target) - 2 * mean_kernel(source, target)


def grid(boxes_px, side=8):
    centres = (torch.cartesian_prod(torch.arange(side), torch.arange(side)) + 0.5) * 8
    cells = len(centres)
    return Predictions(
        boxes_px(centres)[None], torch.zeros(1, cells), torch.zeros(1, cells, 2), centres, torch.full((cells,), 8.0)
    )


def one_picture(boxes_px, class_ids, boxed=True):
    boxes, classes = torch.tensor(boxes_px).view(1, len(class_ids), 4), torch.tensor([class_ids]).long()
    return Batch(torch.zeros(1), boxes, classes, torch.tensor([boxed]), torch.tensor([not boxed]), 1)


def around(centres):
    return torch.cat([centres - 8, centres + 8], -1)


@pytest.mark.parametrize("truth", [0.0, 0.7, 1.0])
@pytest.mark.parametrize("logit", [-3.0, 0.0, 2.5])
def test_focal_loss_is_equation_3(truth, logit):
    assert focal_loss(torch.tensor(truth), torch.tensor(logit), 0.25, 1.5).item() == pytest.approx(
        paper_focal(truth, logit), rel=1e-5
    )


@pytest.mark.parametrize(
    ("other", "expected"),
    [([0, 0, 2, 2], 1), ([1, 1, 3, 3], 1 / 7 - 2 / 9), ([4, 0, 6, 2], -1 / 3), ([0, 0, 1, 1], 1 / 4)],
)
def test_giou_is_equation_6(other, expected):
    assert giou(torch.tensor([0.0, 0, 2, 2]), torch.tensor(other).float()).item() == pytest.approx(expected)


def test_mk_mmd_is_equation_1():
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(5, 3)), rng.normal(1, size=(4, 3))
    assert mk_mmd(torch.tensor(source), torch.tensor(target)).item() == pytest.approx(looped_mmd(source, target))
    assert mk_mmd(torch.tensor(source), torch.tensor(source)).item() == pytest.approx(0, abs=1e-12)


def test_the_domain_loss_weighs_three_scales():
    scales = [np.random.default_rng(side).normal(size=(6, 4, side, side)) for side in (8, 4, 2)]
    vectors = [scale.mean(axis=(2, 3)) for scale in scales]
    expected = sum(beta * looped_mmd(each[:4], each[4:]) for beta, each in zip((1, 2, 3), vectors, strict=True))
    assert domain_loss([torch.tensor(scale) for scale in scales], 4, (1, 2, 3)).item() == pytest.approx(
        expected, rel=1e-4
    )


def test_a_box_goes_to_cells_inside_it_and_padding_to_none():
    predictions = grid(around)
    truth = assign(predictions, torch.tensor([[[8.0, 8, 48, 48], [48, 48, 64, 64]]]), torch.tensor([[1, NO_BOX]]))
    responsible = truth.confidence[0] > 0
    assert responsible.sum() == CELLS_PER_BOX
    assert ((predictions.centres_px[responsible] - 28).abs() < 20).all()
    assert (truth.class_ids[0, responsible] == 1).all()


def test_a_hairline_between_cell_centres_still_gets_cells():
    assert (assign(grid(around), torch.tensor([[[15.0, 0, 17, 64]]]), torch.tensor([[0]])).confidence > 0).any()


def test_the_total_is_equation_9():
    # One cell lies in the box, and predicts its left half: IoU and GIoU are 0.5, and its confidence 0.75.
    predictions = grid(lambda centres: torch.cat([centres - 4, centres + torch.tensor([0, 4])], -1), side=4)
    batch = one_picture([[0.0, 0, 8, 8]], [1])
    weights = LossWeights(eta_box=2, eta_cls=3, eta_obj=5, scale_balance=(4, 1, 1))
    box, cls = 0.75 * 0.5, 0.75 * (paper_focal(0, 0) + paper_focal(1, 0))
    obj = 4 * (paper_focal(0.75, 0) + 15 * paper_focal(0, 0))
    losses = ddacdn_loss(predictions, [torch.zeros(1)], batch, weights)
    assert [loss.item() for loss in losses] == pytest.approx(
        [2 * box + 3 * cls + 5 * obj, box, cls, obj, 0, 0], rel=1e-5
    )


def test_a_batch_without_objects_has_no_detection_loss():
    batch = one_picture([], [])
    assert ddacdn_loss(grid(around), [torch.zeros(1)], batch, LossWeights()).total == 0


def test_an_image_level_label_judges_only_each_classes_best_score():
    predictions = grid(around)
    predictions.class_logits[0, 5] = torch.tensor([1.0, 2.0])
    logits = [math.log(best / (1 - best)) for best in (0.5 / (1 + math.exp(-logit)) for logit in (1, 2))]
    image = paper_focal(0, logits[0]) + paper_focal(1, logits[1])
    batch = one_picture([[0.0, 0, 64, 64]], [1], boxed=False)
    losses = ddacdn_loss(predictions, [torch.zeros(1)], batch, LossWeights(eta_image=3))
    assert [loss.item() for loss in losses] == pytest.approx([3 * image, 0, 0, 0, 0, image], rel=1e-5)


def test_a_box_goes_to_anchors_of_its_size_in_three_cells():
    anchors = [[(10, 10), (3, 40)], [(200, 200)], [(300, 300)]]
    head = Head(DdacdnArchitecture(neck_widths=(4, 4, 4), anchors_px=anchors), 2).eval()
    predictions = head([torch.zeros(1, 4, side, side) for side in (8, 4, 2)])
    assert predictions.boxes_px[0, :2].tolist() == [[-1, -1, 9, 9], [2.5, -16, 5.5, 24]]
    truth = assign(predictions, torch.tensor([[[14.0, 22, 30, 38]]]), torch.tensor([[1]]))  # centred on 22, 30
    responsible = truth.confidence[0] > 0
    assert sorted(predictions.centres_px[responsible].tolist()) == [[20, 28], [20, 36], [28, 28]]
    assert (predictions.anchors_px[responsible] == 10).all()
