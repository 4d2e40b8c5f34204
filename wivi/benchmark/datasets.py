"""What the benchmark runs on: survey tables in a folder, or the simulated building."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.recordings.inputs import open_recording
from wivi.recordings.recording import Recording
from wivi.signals.observation import Observation
from wivi.sim import drives
from wivi.sim.building import Building
from wivi.sim.conditions import with_label_noise
from wivi.sim.simulator import Simulator
from wivi.sim.site import OFFICE, Site
from wivi.survey.database import SurveyDatabase
from wivi.survey.sample import Sample

OFFICE_SAMPLES = 332
_QUERIES = 100


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    survey: Recording
    tests: dict[str, Recording]


def find_datasets(folder: Path) -> list[Dataset]:
    """Each survey*.csv under the folder, with the test*.csv that lie beside it."""
    datasets = []
    for survey in sorted(folder.rglob("survey*.csv")):
        tests = {
            test.stem: open_recording(test) for test in sorted(survey.parent.glob("test*.csv"))
        }
        place = survey.parent.relative_to(folder).as_posix().strip(".") or folder.resolve().name
        name = place if survey.stem == "survey" else f"{place}/{survey.stem}"
        if tests:
            datasets.append(Dataset(name, open_recording(survey), tests))
    if not datasets:
        raise WiviError(f"There is no survey*.csv with a test*.csv beside it under {folder}.")
    return datasets


def simulated_dataset(work: Path, rooms: int, max_queries: int | None) -> Dataset:
    """A survey with 2 cm of noise in its labels, and two tests on a later day."""
    name, queries = f"simulated-{rooms}", min(max_queries or _QUERIES, _QUERIES)
    occupancy, later = Building(Site(rooms)).occupancy, Site(rooms, day=1)

    def survey() -> Iterator[Sample]:
        route, count = drives.survey_drive(occupancy, 1.5), OFFICE_SAMPLES * rooms / OFFICE
        period_s = route.duration_s / (round(count) - 0.5)
        samples = Simulator(Site(rooms)).samples(route.every(period_s), period_s)
        return with_label_noise(samples, 0.02, 0.2)

    def anywhere() -> Iterator[Sample]:
        return Simulator(later).samples(drives.anywhere(occupancy, queries), with_odometry=False)

    def drive() -> Iterator[Sample]:
        return Simulator(later).samples(
            drives.errands(occupancy, _QUERIES // 4, seed=1).every(1.0)[:queries]
        )

    def recording(make: Callable[[], Iterator[Sample]]) -> Recording:
        return _Simulated(work / f"{name}-{make.__name__}.db", make, occupancy)

    tests = {"test_anywhere": recording(anywhere), "test_drive": recording(drive)}
    return Dataset(name, recording(survey), tests)


class _Simulated(Recording):
    """Rendered on first use and kept on disk, as a real recording is."""

    def __init__(
        self, path: Path, make: Callable[[], Iterable[Sample]], occupancy: OccupancyMap
    ) -> None:
        super().__init__(path)
        self._make, self._occupancy = make, occupancy

    @property
    def maps(self) -> dict[str, OccupancyMap]:
        return {"": self._occupancy}

    def queries(self) -> Iterator[tuple[Observation, Pose | None]]:
        return ((sample.observation, sample.pose) for sample in self.samples())

    def samples(self) -> Iterator[Sample]:
        return iter(self._stored)

    @cached_property
    def _stored(self) -> Iterable[Sample]:
        with SurveyDatabase.open(self.path, create=True) as database:
            database.add_visit(self.path.stem, self._make(), None)
            return database.survey().samples
