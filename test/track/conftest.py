from dataclasses import replace

import pytest
from track.robot import COPIES, Robot

from wivi import load_model
from wivi.sim.coverage import Coverage
from wivi.sim.simulator import Simulator
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings
from wivi.train.training import train


@pytest.fixture
def robot(later_simulator, sim_localizer):
    """In the one room that all tests share."""
    return Robot(later_simulator, sim_localizer)


@pytest.fixture(scope="session")
def copies():
    return Simulator(replace(COPIES, day=1))


@pytest.fixture(scope="session")
def copies_localizer(made_once):
    def make(out):
        simulator = Simulator(COPIES)
        coverage = Coverage(simulator.building, [("1", 0), ("2", 0)])
        poses = [pose for floor in "12" for pose in coverage.route(floor, False).every(0.8)]
        samples = [
            replace(sample, observation=replace(sample.observation, csi=()))
            for sample in simulator.samples(poses, 0.8)
        ]
        maps = {floor: simulator.building.maps[floor] for floor in "12"}
        train(Survey(samples, maps), out, TrainSettings(threads=1))

    return load_model(made_once("copies-model", make))


@pytest.fixture
def courier(copies, copies_localizer):
    """In the building of look-alikes."""
    return Robot(copies, copies_localizer)
