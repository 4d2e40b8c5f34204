"""What the benchmark runs on: survey tables in a folder, or the simulated building."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.recordings.inputs import open_recording
from wivi.recordings.recording import Recording
from wivi.signals.observation import Observation
from wivi.sim import drives
from wivi.sim.building import Building
from wivi.sim.conditions import with_label_noise
from wivi.sim.rig import sees_under_half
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
    """Each survey*.csv under the folder, with the test*.csv that belong to it."""
    datasets = []
    for survey in sorted(folder.rglob("survey*.csv")):
        tests = {test.stem: open_recording(test) for test in _tests_of(survey)}
        place = survey.parent.relative_to(folder).as_posix().strip(".") or folder.resolve().name
        name = place if survey.stem == "survey" else f"{place}/{survey.stem}"
        if tests:
            datasets.append(Dataset(name, open_recording(survey), tests))
    if not datasets:
        raise WiviError(f"There is no survey*.csv with a test*.csv beside it under {folder}.")
    return datasets


def _tests_of(survey: Path) -> list[Path]:
    """All beside it, except that survey_X and test_X beside a survey.csv keep to each other.

    Such a pair holds other labels for the same place.
    """
    folder = survey.parent
    tests = {test.stem.removeprefix("test"): test for test in sorted(folder.glob("test*.csv"))}
    paired = [end for end in tests if end and (folder / f"survey{end}.csv").exists()]
    if not (folder / "survey.csv").exists():
        return list(tests.values())
    if (own := survey.stem.removeprefix("survey")) in paired:
        return [tests[own]]
    return [test for end, test in tests.items() if end not in paired]


def simulated_dataset(
    work: Path,
    rooms: int,
    max_queries: int | None,
    rig: Mapping[str, Camera] | None = None,
) -> Dataset:
    """A survey with 2 cm of noise in its labels, and two tests on a later day."""
    name, queries = f"simulated-{rooms}", min(max_queries or _QUERIES, _QUERIES)
    occupancy, later = Building(Site(rooms)).occupancy, Simulator(Site(rooms, day=1), rig)

    def survey() -> Iterator[Sample]:
        route, count = drives.survey_drive(occupancy, 1.5), OFFICE_SAMPLES * rooms / OFFICE
        if rig and sees_under_half(rig):
            route, count = drives.with_full_turns(route), 2 * count
        period_s = route.duration_s / (round(count) - 0.5)
        samples = Simulator(Site(rooms), rig).samples(route.every(period_s), period_s)
        return with_label_noise(samples, 0.02, 0.2)

    def anywhere() -> Iterator[Sample]:
        return later.samples(drives.anywhere(occupancy, queries), with_odometry=False)

    def drive() -> Iterator[Sample]:
        return later.samples(drives.errands(occupancy, _QUERIES // 4, seed=1).every(1.0)[:queries])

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
