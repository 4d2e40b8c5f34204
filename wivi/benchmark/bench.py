"""What the parts of one run share, so that nothing is imported or trained twice."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from wivi.benchmark.datasets import Dataset, find_datasets, simulated_dataset
from wivi.errors import WiviError
from wivi.evaluate.outcomes import Query
from wivi.locate.localizer import Localizer
from wivi.methods import load_model
from wivi.sim.scenarios import FIRST_BENCHMARK_SEED
from wivi.sim.site import OFFICE
from wivi.survey.database import SurveyDatabase
from wivi.survey.sample import Sample, Survey
from wivi.train.settings import TrainSettings
from wivi.train.training import train


@dataclass(frozen=True, eq=False)
class Trained:
    localizer: Localizer
    """On one thread."""
    train_s: float


@dataclass(eq=False)
class Bench:
    work: Path
    """An empty folder for databases and models."""
    folder: Path | None = None
    """Of survey tables; None for the simulator."""
    only: tuple[str, ...] = ()
    """Keeps the data sets whose names contain one of these."""
    settings: TrainSettings = field(default_factory=TrainSettings)
    rooms: int = OFFICE
    max_queries: int | None = None
    first_seed: int = FIRST_BENCHMARK_SEED
    """Of the generated scenarios."""
    report: Path | None = None
    """A folder that exists, for pictures."""
    import_s: dict[Dataset, float] = field(default_factory=dict, init=False)
    _surveys: dict[Dataset, Survey] = field(default_factory=dict, init=False)
    _models: dict[Dataset, Trained] = field(default_factory=dict, init=False)

    @cached_property
    def simulated(self) -> Dataset:
        return simulated_dataset(self.work, self.rooms, self.max_queries)

    @cached_property
    def all_datasets(self) -> list[Dataset]:
        return find_datasets(self.folder) if self.folder else [self.simulated]

    @cached_property
    def datasets(self) -> list[Dataset]:
        words = self.only or ("",)
        chosen = [one for one in self.all_datasets if any(word in one.name for word in words)]
        if not chosen:
            names = ", ".join(one.name for one in self.all_datasets)
            raise WiviError(f"No data set is named like {' or '.join(words)}. There are: {names}.")
        return chosen

    def tests(self) -> Iterator[tuple[Dataset, str, list[Query]]]:
        """Each test table by name, with its queries."""
        for dataset in self.datasets:
            for name in dataset.tests:
                yield dataset, name, self.queries(dataset, name)

    def queries(self, dataset: Dataset, test: str) -> list[Query]:
        return list(islice(dataset.tests[test].queries(), self.max_queries))

    def survey(self, dataset: Dataset) -> Survey:
        if dataset not in self._surveys:
            recording = dataset.survey
            samples = recording.samples()  # A simulated one is rendered before the clock starts.
            began_s = time.perf_counter()
            with SurveyDatabase.open(self.new_folder() / "site.db", create=True) as database:
                database.add_visit(dataset.name, samples, recording.maps, recording.timed)
                self._surveys[dataset] = database.survey()
            self.import_s[dataset] = time.perf_counter() - began_s
        return self._surveys[dataset]

    def model(self, dataset: Dataset) -> Trained:
        if dataset not in self._models:
            self._models[dataset] = self.train(self.survey(dataset), self.settings)
        return self._models[dataset]

    def retrained(self, dataset: Dataset, samples: Iterable[Sample]) -> Localizer:
        return self.train(Survey(list(samples), dataset.survey.maps), self.settings).localizer

    def train(self, survey: Survey, settings: TrainSettings) -> Trained:
        out, began_s = self.new_folder(), time.perf_counter()
        train(survey, out, settings)
        train_s = time.perf_counter() - began_s
        return Trained(load_model(out), train_s)

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.work))
