import pytest
import torch

from wivi.papers.lrf_wivi.fusion import LowRankFusion, TensorFusion


@pytest.mark.parametrize("rank", [1, 2, 5])
def test_low_rank_fusion_equals_the_explicit_tensor_product(rank):
    torch.manual_seed(rank)
    low_rank, full = LowRankFusion(7, rank).double(), TensorFusion(7).double()
    for parameter in low_rank.parameters():
        torch.nn.init.normal_(parameter)
    csi, image = torch.randn(2, 3, 256, dtype=torch.double)
    one = torch.ones(3, 1)

    outer = torch.einsum("na,nb->nab", torch.cat([csi, one], 1), torch.cat([image, one], 1))
    weights = torch.einsum("rap,rbp->pab", low_rank.csi_factors, low_rank.image_factors)
    explicit = torch.einsum("pab,nab->np", weights, outer) + low_rank.bias

    torch.testing.assert_close(low_rank(csi, image), explicit)
    full.linear.load_state_dict({"weight": weights.flatten(1), "bias": low_rank.bias})
    torch.testing.assert_close(full(csi, image), explicit)
    assert torch.linalg.matrix_rank(weights[0]) == rank


def test_the_factors_hold_the_papers_number_of_weights():
    fusion = LowRankFusion(points=24)
    assert fusion.csi_factors.numel() + fusion.image_factors.numel() == 61_680
