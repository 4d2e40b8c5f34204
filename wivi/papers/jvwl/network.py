"""Fine localization: all of Table I after the average pool, and the loss of equation 10."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from wivi.papers.jvwl.coarse import Coarse
from wivi.papers.loop import Head

_ROWS, _COLUMNS = 32, 64
_HIDDEN = 32
_DROPOUT = 0.5


class Regressor(Head):
    """Has a head for each area, which gives a position there and a score for the images' fit.

    The answer is the mean of the candidate areas' positions, weighted by probability and fit.
    """

    inputs = ("views", "candidates")

    def __init__(self, width: int, coarse: Coarse) -> None:
        """`width` counts the features of all the cameras, which lie side by side."""
        super().__init__()
        areas, points = coarse.areas, coarse.points
        self.widen = nn.Sequential(
            nn.Flatten(),
            nn.Dropout(_DROPOUT),
            nn.Linear(width, _ROWS * _COLUMNS),
            nn.ReLU(),
            nn.Dropout(_DROPOUT),
        )
        self.down_and_up = nn.LSTM(_COLUMNS, _HIDDEN, batch_first=True, bidirectional=True)
        self.right_and_left = nn.LSTM(_ROWS, _HIDDEN, batch_first=True, bidirectional=True)
        self.heads = nn.Linear(4 * _HIDDEN, 4 * len(areas.centres))
        # Only the origin has double precision, which a map in UTM coordinates needs.
        origin, centres = points.mean(axis=0), points[areas.members].mean(axis=1)
        self.register_buffer("origin", torch.tensor(origin))
        self.register_buffer("centres", torch.tensor(centres - origin).float())
        self.radius_m = float(areas.radii_m.mean())

    def forward(self, views: Tensor, candidates: Tensor) -> Tensor:
        """(N, cameras, features) and (N, areas) to (N, 3) x, y, z."""
        grid = self.widen(views).reshape(-1, _ROWS, _COLUMNS)
        _, (vertical, _) = self.down_and_up(grid)
        _, (horizontal, _) = self.right_and_left(grid.transpose(1, 2))
        memory = torch.cat([vertical, horizontal]).transpose(0, 1).flatten(1)
        heads = self.heads(memory).reshape(-1, len(self.centres), 4)
        weights = (candidates.log() + heads[..., 3]).softmax(dim=1)
        positions = self.centres + self.radius_m * heads[..., :3]
        return self.origin + (weights[..., None] * positions).sum(dim=1).double()

    def loss(self, batch: Mapping[str, Tensor], targets: Tensor) -> Tensor:
        """The minimum over the candidates falls on the likeliest."""
        squared_m2 = (self.run(batch) - targets).square().sum(dim=1)
        return (squared_m2 / batch["candidates"].amax(dim=1)).mean()
