import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from wivi.papers.jvwl.coarse import UNHEARD_DBM, Coarse, fingerprint
from wivi.papers.jvwl.network import Regressor
from wivi.retrieval.areas import Areas
from wivi.signals.scan import Scan

POINTS = np.column_stack([1.5 * np.arange(24), np.zeros((24, 2))])
COARSE = Coarse(POINTS, None, Areas.around(POINTS))
CANDIDATES = COARSE.candidates(np.random.default_rng(0).dirichlet(np.ones(24)))


def test_a_fingerprint_averages_the_newest_fifty_scans():
    scans = [Scan({"a": -50.0 - 2 * (i % 2), "new": -30}, stamp_s=i) for i in range(1, 51)]
    scans += [Scan({"a": -90, "b": -60}, stamp_s=0)]
    assert fingerprint(scans, ["b", "a"]).tolist() == [UNHEARD_DBM, -51]
    assert fingerprint(scans, ["c"]) is None
    assert fingerprint([], ["a"]) is None


@given(x=st.floats(-50, 50), y=st.floats(-5, 5))
def test_an_answer_is_kept_within_the_four_candidate_areas(x, y):
    chosen = np.flatnonzero(CANDIDATES)
    confined = COARSE.confine(np.array([x, y, 0.3]), CANDIDATES)
    distances_m = np.linalg.norm(COARSE.areas.centres[chosen] - confined[:2], axis=1)
    assert len(chosen) == 4
    assert (distances_m <= COARSE.areas.radii_m[chosen] + 1e-9).any()
    np.testing.assert_allclose(COARSE.confine(confined, CANDIDATES), confined, atol=1e-9)


def test_a_far_origin_costs_the_regressor_no_precision():
    def answer(points):
        torch.manual_seed(0)
        head = Regressor(8, Coarse(points, None, COARSE.areas)).eval()
        return head(torch.ones(1, 1, 8), torch.from_numpy(CANDIDATES)[None]).detach()

    np.testing.assert_allclose(answer(POINTS + 5e6) - 5e6, answer(POINTS), atol=1e-4)


def test_the_loss_is_the_least_squared_error_over_probability():
    head = Regressor(8, COARSE).eval()
    batch = {"views": torch.ones(1, 1, 8), "candidates": torch.from_numpy(CANDIDATES)[None]}
    with torch.no_grad():
        loss = head.loss(batch, head.run(batch) + torch.tensor([3, 4, 0]))
    assert loss.item() == pytest.approx(min(25 / p for p in CANDIDATES if p), rel=1e-4)
