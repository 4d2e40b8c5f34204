"""Ways to turn a CSI feature and a visual feature into one score per reference point."""

import torch
from torch import Tensor, nn

FEATURES = 256
RANK = 5


def with_one(features: Tensor) -> Tensor:
    """Equation 5: (N, 256) to (N, 257)."""
    return nn.functional.pad(features, (0, 1), value=1.0)


class LowRankFusion(nn.Module):
    """Equation 7 with the weights of equation 8, without ever forming the tensor.

    The product comes before the sum over the rank. The last line of the paper's equation 9 has
    them the other way round, which would be of rank 1 whatever r is.
    """

    def __init__(self, points: int, rank: int = RANK) -> None:
        super().__init__()
        factors = torch.randn(2, rank, FEATURES + 1, points) / FEATURES
        # With these rows near zero, neither signal could act until the other had been learnt.
        factors[:, :, -1] = rank**-0.5
        self.csi_factors, self.image_factors = (nn.Parameter(f.clone()) for f in factors)
        self.bias = nn.Parameter(torch.zeros(points))

    def forward(self, csi: Tensor, image: Tensor) -> Tensor:
        terms = (with_one(csi) @ self.csi_factors) * (with_one(image) @ self.image_factors)
        return terms.sum(dim=0) + self.bias


class TensorFusion(nn.Module):
    """Equations 6 and 7: a linear layer over the outer product."""

    def __init__(self, points: int) -> None:
        super().__init__()
        self.linear = nn.Linear((FEATURES + 1) ** 2, points)

    def forward(self, csi: Tensor, image: Tensor) -> Tensor:
        return self.linear((with_one(csi)[:, :, None] * with_one(image)[:, None]).flatten(1))


class Concatenation(nn.Module):
    """A linear layer over the features side by side. With one, it is the single-source model."""

    def __init__(self, points: int, sources: int = 2) -> None:
        super().__init__()
        self.linear = nn.Linear(sources * FEATURES, points)

    def forward(self, *features: Tensor) -> Tensor:
        return self.linear(torch.cat(features, dim=1))
