"""One simulated room, its survey and a model trained on it, made once for all tests.

Tests must not change the files: copy `sim_database` or `sim_model` first.
"""

import os

import pytest
from filelock import FileLock

from wivi import load_model
from wivi.sim import drives
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site
from wivi.survey.database import SurveyDatabase
from wivi.train.settings import TrainSettings
from wivi.train.training import train


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """`made_once(name, make)` gives a path that `make(path)` filled, in one of the workers."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent

    def made(name, make):
        with FileLock(folder / f"{name}.lock"):
            if not (folder / f"{name}.done").exists():
                make(folder / name)
                (folder / f"{name}.done").touch()
        return folder / name

    return made


@pytest.fixture(scope="session")
def simulator():
    """A room of 4.5 x 4 m, on the day of the survey."""
    return Simulator(Site(TINY))


@pytest.fixture(scope="session")
def later_simulator():
    """The same room in other light, with furniture moved."""
    return Simulator(Site(TINY, day=1))


@pytest.fixture(scope="session")
def sim_database(made_once, simulator):
    def make(path):
        survey = drives.survey(simulator, period_s=0.5)
        with SurveyDatabase.open(path, create=True) as database:
            database.add_visit("simulated", survey.samples, survey.maps)

    return made_once("room.db", make)


@pytest.fixture(scope="session")
def sim_survey(sim_database):
    """About 60 samples, each with four frames, two CSI windows, a scan and odometry."""
    with SurveyDatabase.open(sim_database) as database:
        return database.survey()


@pytest.fixture(scope="session")
def sim_queries(later_simulator):
    """Twelve (observation, true pose) from anywhere in the room on the later day."""
    poses = drives.anywhere(later_simulator.building.occupancy, 12)
    return [(sample.observation, sample.pose) for sample in later_simulator.samples(poses)]


@pytest.fixture(scope="session")
def sim_model(made_once, sim_survey):
    """The folder of the default model."""
    return made_once("room-model", lambda out: train(sim_survey, out, TrainSettings(threads=1)))


@pytest.fixture(scope="session")
def sim_floors_model(made_once):
    """The folder of a model of two floors, each with one room."""

    def make(out):
        survey = drives.survey(Simulator(Site(TINY, floors=2)), period_s=1.0)
        train(survey, out, TrainSettings(threads=1))

    return made_once("floors-model", make)


@pytest.fixture(scope="session")
def sim_localizer(sim_model):
    return load_model(sim_model)
