import numpy as np
import pytest

from wivi.landmarks.reconstruction import Reconstruction
from wivi.landmarks.shots import take_shots

NOISE = np.array([0.05, 0.05, np.radians(1), 0])


@pytest.fixture(scope="module")
def from_noisy_labels(sim_survey, simulator):
    noise = np.random.default_rng(0).normal(size=sim_survey.poses.shape) * NOISE
    shots = take_shots(sim_survey.samples, simulator.cameras)
    return Reconstruction(shots, sim_survey.poses + noise)


def test_the_images_remove_most_of_the_labels_noise(from_noisy_labels, sim_survey):
    error = from_noisy_labels.stances[:, :3] - sim_survey.poses[:, :3]
    assert (np.sqrt((error**2).mean(axis=0)) < NOISE[:3] / 3).all()


def test_the_atlas_knows_how_much_error_is_left(from_noisy_labels, sim_survey):
    error = from_noisy_labels.stances[:, :2] - sim_survey.poses[:, :2]
    claimed = from_noisy_labels.atlas().drift_variance[:, :2].mean()
    assert 1 / 3 < np.sqrt((error**2).mean() / claimed) < 2
