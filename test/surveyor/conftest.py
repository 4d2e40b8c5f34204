import pytest

from wivi import Pose
from wivi.benchmark.dry_run import DryRun
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site
from wivi.survey.database import SurveyDatabase


@pytest.fixture
def database(tmp_path):
    with SurveyDatabase.open(tmp_path / "site.db", create=True) as database:
        yield database


@pytest.fixture(scope="session")
def wifi_simulator():
    return Simulator(Site(TINY), cameras={})


@pytest.fixture
def robot(wifi_simulator, database):
    return DryRun(wifi_simulator, database, Pose(2.2, 2.0))
