"""The multi-tasking Faster R-CNN: region proposals, RoI Align, an averaging head, and a class for the whole image."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from timm.models import FeatureListNet
from torch import Tensor, nn
from torch.nn import functional
from torchvision import ops
from torchvision.models.detection._utils import BoxCoder
from torchvision.models.detection.rpn import RPNHead

from ..runtime.errors import InputError
from .layers import Anchors, Backbone, ConvNormRelu, Network, PyramidPooling, cells_of

STRIDE_PX = 16
ANCHOR_CODER = BoxCoder((1.0, 1.0, 1.0, 1.0))  # equation 7
REGION_CODER = BoxCoder((10.0, 10.0, 5.0, 5.0))  # a proposal is already near, so its offsets are magnified
_INITIAL_OBJECT_LOGIT = -3.5
_BINS = 7
_SAMPLES_ACROSS_A_BIN = 2
_PROPOSAL_NMS_IOU = 0.7
_CANDIDATES_A_PROPOSAL = 6  # the paper's 7,500 for 1,200


class FasterRcnnArchitecture(BaseModel):
    """What is needed to build the network again."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["faster-rcnn"]
    backbone: str = "resnet18.a1_in1k"
    width: PositiveInt = 128
    anchors_px: Anchors = (
        *((40, 40), (32, 96), (96, 32), (96, 96), (64, 192), (192, 64)),
        *((24, 192), (192, 24), (208, 208), (112, 400), (400, 112)),
    )
    proposals: Annotated[int, Field(ge=1, le=2000)] = 100
    pooling: Literal["align", "pool"] = "align"

    def build(self, class_count: int, pretrained: bool = False) -> "FasterRcnn":
        return FasterRcnn(self, class_count, pretrained)


class FirstStage(NamedTuple):
    features: Tensor  # batch × width × rows × columns
    anchors_px: Tensor  # anchors × (x1, y1, x2, y2)
    object_logits: Tensor  # batch × anchors
    offsets: Tensor  # batch × anchors × 4
    image_logits: Tensor  # batch × (classes, then no damage)


class FasterRcnn(Network):
    def __init__(self, architecture: FasterRcnnArchitecture, class_count: int, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture, width = architecture, architecture.width
        self.backbone = Backbone(architecture.backbone, pretrained, stages=(-2,))
        stages = self.backbone.stages  # timm's other wrappers keep the later layers, which would never be trained
        if not isinstance(stages, FeatureListNet) or stages.feature_info.reduction() != [STRIDE_PX]:
            raise InputError(
                f"The backbone {architecture.backbone} cannot be cut at a stride of {STRIDE_PX}. Name a timm ResNet."
            )
        self.context = PyramidPooling(self.backbone.widths[0], width)
        self.proposer = RPNHead(width, len(architecture.anchors_px))
        nn.init.kaiming_normal_(self.proposer.conv[0][0].weight)
        # Or the weights would first learn that most anchors are background, and rank the strongest features last.
        nn.init.constant_(self.proposer.cls_logits.bias, _INITIAL_OBJECT_LOGIT)
        self.region_layers = nn.Sequential(ConvNormRelu(width, width, 3, 2), ConvNormRelu(width, 2 * width, 3))
        self.image_layers = nn.Sequential(ConvNormRelu(width, width, 3, 2), ConvNormRelu(width, width))
        self.regress = nn.Linear(2 * width, 4)
        nn.init.normal_(self.regress.weight, std=0.001)
        nn.init.zeros_(self.regress.bias)
        self.classify = nn.ModuleDict({name: nn.Linear(2 * width, class_count + 1) for name in ("region", "image")})

    def first_stage(self, images: Tensor) -> FirstStage:
        features = self.context(self.backbone(images)[0])
        (logits,), (offsets,) = self.proposer([features])
        centres_px = (cells_of(features)[:, None] + 0.5) * STRIDE_PX
        reaches_px = torch.tensor(self.architecture.anchors_px, dtype=torch.float32, device=features.device) / 2
        whole = self.image_layers(features).flatten(2)
        return FirstStage(
            features,
            torch.cat([centres_px - reaches_px, centres_px + reaches_px], -1).reshape(-1, 4),
            logits.permute(0, 2, 3, 1).flatten(1).float(),
            offsets.permute(0, 2, 3, 1).reshape(len(images), -1, 4).float(),
            # The mean alone would lose one small pothole in a whole street.
            self.classify["image"](torch.cat([whole.mean(-1), whole.amax(-1)], 1)).float(),
        )

    def propose(self, first: FirstStage, picture: int) -> tuple[Tensor, Tensor]:
        """A fixed number of regions, and whether each is a real one: too few may outlive the suppression."""
        count, (rows, columns) = self.architecture.proposals, first.features.shape[2:]
        candidates = count * _CANDIDATES_A_PROPOSAL
        boxes_px = ANCHOR_CODER.decode_single(first.offsets[picture].detach(), first.anchors_px)
        boxes_px = ops.clip_boxes_to_image(boxes_px, (rows * STRIDE_PX, columns * STRIDE_PX))
        # Padded, since a small picture has fewer anchors than that.
        chances = functional.pad(first.object_logits[picture].detach().sigmoid(), (0, candidates))
        chances, best = chances.topk(candidates)
        boxes_px = functional.pad(boxes_px, (0, 0, 0, candidates))[best]
        kept = functional.pad(ops.nms(boxes_px, chances, _PROPOSAL_NMS_IOU), (0, count), value=-1)
        kept = kept[torch.arange(count, device=kept.device)]
        return boxes_px[kept], (kept >= 0) & (chances[kept] > 0)

    def second_stage(self, features: Tensor, regions_px: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The class logits, with no damage last, and the offsets of all pictures' regions."""
        numbered = torch.cat([functional.pad(each, (1, 0), value=place) for place, each in enumerate(regions_px)])
        if self.architecture.pooling == "align":
            bins = ops.roi_align(features.float(), numbered, _BINS, 1 / STRIDE_PX, _SAMPLES_ACROSS_A_BIN, aligned=True)
        else:
            bins = ops.roi_pool(features.float(), numbered, _BINS, 1 / STRIDE_PX)
        averaged = self.region_layers(bins).mean(dim=(2, 3))
        return self.classify["region"](averaged).float(), self.regress(averaged).float()

    def outputs(self, images: Tensor) -> tuple[Tensor, ...]:
        first = self.first_stage(images)
        regions_px, real = zip(*(self.propose(first, picture) for picture in range(len(images))), strict=True)
        logits, offsets = self.second_stage(first.features, regions_px)
        boxes_px = REGION_CODER.decode_single(offsets, torch.cat(regions_px))
        scores = logits.softmax(-1)[:, :-1] * torch.cat(real)[:, None]
        return *(each.unflatten(0, (len(images), -1)) for each in (boxes_px, scores)), first.image_logits.softmax(-1)

    def favour_no_damage(self, logit: float) -> None:
        """In the whole picture's class."""
        self.classify.get_parameter("image.bias").data[-1] += logit

    def output_layers(self) -> nn.Module:
        return nn.ModuleList([self.proposer.cls_logits, self.proposer.bbox_pred, self.classify, self.regress])

    @torch.no_grad()
    def change_classes(self, old: Sequence[str], new: Sequence[str]) -> None:
        shared = [name for name in new if name in old]
        old_rows, new_rows = ([*(names.index(name) for name in shared), -1] for names in (old, new))
        for name, learnt in self.classify.items():
            layer = nn.Linear(2 * self.architecture.width, len(new) + 1)
            for weights, learnt_weights in zip(layer.parameters(), learnt.parameters(), strict=True):
                weights[new_rows] = learnt_weights[old_rows]
            self.classify[name] = layer
