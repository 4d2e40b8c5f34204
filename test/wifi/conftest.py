import numpy as np
import pytest

from wivi import Estimate, Status
from wivi.locate.posterior import status_of, weigh
from wivi.model.describe import describe
from wivi.model.folder import Model
from wivi.model.writer import ModelWriter
from wivi.survey.points import reference_points, survey_days
from wivi.survey.sample import Survey
from wivi.train.layout import Layout
from wivi.train.wifi.radio_map import WifiSurvey, fit_radio_map
from wivi.wifi.radio_map import RadioMap


class Trained:
    """The WiFi maps of some samples, after a trip through a model folder."""

    def __init__(self, samples, folder, maps):
        survey, wifi, model = Survey(samples, maps), WifiSurvey(), ModelWriter()
        for index, sample in enumerate(samples):
            wifi.add(index, sample)
        points, point = reference_points(survey.poses)
        days = survey_days(*np.transpose([(s.observation.stamp_s, s.visit) for s in samples]))
        layout = Layout(points, survey.poses, point, days)
        _, self.held_out = fit_radio_map(wifi, layout, survey.occupancy_at, model)
        model.arrays("points", xyz=points)
        model.save(folder, describe(survey, None))
        self.radio = RadioMap.read(Model(folder))
        self.size_bytes = sum(path.stat().st_size for path in folder.iterdir())

    def locate(self, observation):
        modes = weigh(self.radio.modes(self.radio.log_ratio(observation), observation))
        return Estimate(status_of(modes)[0], modes)

    def mean_error_m(self, samples):
        return np.mean([self.locate(s.observation).pose.distance_to(s.pose) for s in samples])

    def share_ok(self, samples):
        return np.mean([self.locate(s.observation).status is Status.OK for s in samples])

    def share_in_ellipse(self, samples, chi_squared=5.99):
        found = [self.locate(sample.observation) for sample in samples]
        misses = [each.pose.xy - s.pose.xy for each, s in zip(found, samples, strict=True)]
        pairs = zip(misses, found, strict=True)
        return np.mean(
            [m @ np.linalg.solve(each.covariance[:2, :2], m) < chi_squared for m, each in pairs]
        )

    def ratios_at_labels(self, samples):
        ratios = [(self.radio.log_ratio(s.observation), s.pose.xy[None]) for s in samples]
        return np.concatenate([self.radio.at(*pair) for pair in ratios])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """`trained(samples, maps)`, calibrated on fewer held-out samples than usual, for speed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wivi.train.wifi.radio_map._QUERIES", 100)
        yield lambda samples, maps=(): Trained(samples, tmp_path_factory.mktemp("wifi"), dict(maps))
