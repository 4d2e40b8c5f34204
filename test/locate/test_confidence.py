import math

import numpy as np
import pytest

from wivi import Hypothesis, Pose, Status
from wivi.locate.confidence import MEASUREMENTS, ConfidenceModel
from wivi.locate.posterior import status_of, weigh


@pytest.mark.parametrize(("patches", "status"), [(3, Status.AMBIGUOUS), (20, Status.OK)])
def test_a_match_of_one_small_object_is_not_ok_however_much_a_survey_trusts_it(patches, status):
    trusting = ConfidenceModel.from_dict(
        dict.fromkeys(MEASUREMENTS, 0.0) | {"constant": 20.0, "usual": 20.0}
    )
    measured = {"constant": 1, "usual": 1, "confirmed_area": math.log1p(patches)}
    evidence = trusting.evidence(np.array([measured.get(name, 0.0) for name in MEASUREMENTS]), 0)
    match = Hypothesis(Pose(), 1e-4 * np.eye(3), evidence=evidence, from_landmarks=True)
    assert status_of(weigh([match], unplaced=0.1))[0] is status
