"""From each live format's files to a pose."""

from dataclasses import replace

import numpy as np
import pytest
from radio import writers

from wivi import Pose, load_model
from wivi.recordings.importing import import_recordings
from wivi.recordings.inputs import open_recording
from wivi.sim.radio import Card
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site
from wivi.survey.database import SurveyDatabase
from wivi.train.settings import TrainSettings
from wivi.train.training import train

PLACES = [Pose(x, y) for x in (1.2, 2.2, 3.2) for y in (1.0, 2.0, 3.0)]


def write_table(path, format, days):
    """A capture at each place on each day."""
    rows = ["time,x,y,csi"]
    for day in days:
        radio = Simulator(Site(TINY, day=day), cameras={}, card=Card(*writers.SHAPES[format])).radio
        for number, pose in enumerate(PLACES):
            capture = path.with_name(f"{day}_{number}.bin")
            windows = map(within_a_byte, radio.csi(pose, np.arange(12) / 100))
            capture.write_bytes(b"".join(writers.capture(format, csi) for csi in windows))
            rows.append(f"{86_400 * day + 10 * number},{pose.x},{pose.y},{capture.name}")
    path.write_text("\n".join(rows))
    return path


def within_a_byte(csi):
    return replace(csi, values=csi.values * min(1, 120 / abs(csi.values).max()))


@pytest.mark.parametrize("format", ["intel", "nexmon", "esp32", "feitcsi"])
def test_a_model_localizes_from_simulated_csi_in_the_format(tmp_path, format):
    import_recordings(
        tmp_path / "site.db", [write_table(tmp_path / "survey.csv", format, [0, 1, 2])]
    )
    with SurveyDatabase.open(tmp_path / "site.db") as site:
        train(site.survey(), tmp_path / "model", TrainSettings(threads=1))
    localizer = load_model(tmp_path / "model")
    assert len(localizer.manifest.csi_links) == 2

    queries = open_recording(write_table(tmp_path / "test.csv", format, [3])).queries()
    errors_m = [localizer.locate(seen).pose.distance_to(truth) for seen, truth in queries]
    assert np.mean(errors_m) < 0.5  # Always answering the middle would give 1.07 m.
