"""Training the default methods, one stage after the other."""

from wivi.model.writer import ModelWriter
from wivi.places.fit import fit_places
from wivi.places.stage import Places
from wivi.survey.sample import Survey
from wivi.train.geometry import fit_geometry
from wivi.train.settings import TrainSettings


def fit(survey: Survey, settings: TrainSettings, model: ModelWriter) -> None:
    fit_places(survey, settings, model)
    fit_geometry(survey, Places(model.draft(str(settings.method))), model)
