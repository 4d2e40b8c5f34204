import numpy as np
import pytest

from wivi import Estimate, Frame, Observation, Status, WiviError
from wivi.evaluate.outcomes import answer

GOOD = Frame("front", np.zeros((4, 4), np.uint8))


def name_the_cameras(observation):
    names = [frame.camera for frame in observation.frames if frame.grey().size]
    return Estimate(Status.LOST, reason=" ".join(names))


def test_an_unreadable_image_is_reported_and_costs_no_query(caplog):
    frames = [[GOOD], [GOOD, Frame("left", b"not a JPEG")], [GOOD]]
    outcomes = list(answer(name_the_cameras, [(Observation(each), None) for each in frames]))
    assert [(o.number, o.estimate.reason) for o in outcomes] == [(n, "front") for n in (1, 2, 3)]
    assert "Query 2: The image from camera 'left'" in caplog.text


def test_other_faults_are_not_swallowed():
    def refuse(observation):
        raise WiviError("another camera")

    with pytest.raises(WiviError, match="another camera"):
        list(answer(refuse, [(Observation([GOOD]), None)]))
