import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wivi.retrieval.areas import Areas


def test_the_papers_24_points_make_15_overlapping_areas():
    areas = Areas.around(np.array([(x, y, 0.0) for x in range(8) for y in range(3)]))
    assert areas.members.shape == (15, 4)
    assert 7 in areas.members[areas.likeliest(np.eye(24)[7])[0]]


@given(st.sets(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=40))
def test_every_point_is_in_some_area(xy):
    areas = Areas.around(np.array([(x, y, 0.0) for x, y in xy]))
    assert set(areas.members.ravel()) == set(range(len(xy)))
