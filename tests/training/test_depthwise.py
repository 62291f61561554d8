import copy

import pytest
import torch
from torch import nn

from pavecam.training.depthwise import use_quick_gradients


@pytest.mark.parametrize(("side", "stride"), [(3, 2), (5, 1), (5, 2), (7, 2)])
@pytest.mark.parametrize("size", [(12, 12), (9, 14), (2, 3)])
def test_gradients_equal_torchs_own(side, stride, size):
    torch.manual_seed(0)
    plain = nn.Conv2d(16, 16, side, stride, side // 2, groups=16, bias=False)
    quick = copy.deepcopy(plain)
    use_quick_gradients(quick)
    assert type(quick) is not nn.Conv2d
    features = torch.randn(3, 16, *size).to(memory_format=torch.channels_last).requires_grad_()
    ours, theirs = (
        torch.autograd.grad(layer(features).sin().sum(), [features, layer.weight]) for layer in (quick, plain)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
