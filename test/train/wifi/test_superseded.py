import numpy as np

from wivi.train.wifi.superseded import superseded

POINTS = np.column_stack([np.arange(30.0), np.zeros((30, 2))])
POINT = np.r_[np.arange(30), np.arange(10)]
DAY = np.r_[np.zeros(30, int), np.ones(10, int)]


def fingerprints(change):
    noise = np.random.default_rng(0).normal(0, 1, (40, 8))
    return POINT[:, None] + noise + change * DAY[:, None]


def test_visits_that_agree_are_all_kept():
    assert not superseded(fingerprints(change=0), POINT, DAY, POINTS).any()


def test_old_fingerprints_go_only_where_the_new_visit_went():
    old = superseded(fingerprints(change=10), POINT, DAY, POINTS)
    assert old[:10].all()
    assert not old[11:].any()
