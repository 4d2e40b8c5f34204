import pytest

from wivi.model.describe import describe
from wivi.model.folder import Model
from wivi.model.writer import ModelWriter
from wivi.places.fit import fit_places
from wivi.places.stage import Places
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """`trained(samples)` gives the places stage alone, after a trip through a model folder."""

    def train(samples, method=None):
        survey, model, folder = Survey(samples), ModelWriter(), tmp_path_factory.mktemp("places")
        manifest = describe(survey, method)
        fit_places(survey, TrainSettings(manifest.method, threads=1), model)
        model.save(folder, manifest)
        return Places(Model(folder))

    return train
