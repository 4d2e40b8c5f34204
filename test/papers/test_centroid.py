import numpy as np

from wivi.papers.centroid import weighted_centroid


def test_only_the_three_likeliest_points_count():
    points = np.array([[0, 0, 0], [9, 0, 0], [100, 100, 100], [0, 9, 0]])
    probabilities = np.array([0.4, 0.3, 0.1, 0.2])
    np.testing.assert_allclose(weighted_centroid(probabilities, points), [3, 2, 0])
