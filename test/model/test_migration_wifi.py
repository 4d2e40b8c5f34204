import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from wivi.model.migration_wifi import migrate_wifi
from wivi.wifi.csi_map import CsiMap
from wivi.wifi.rssi_map import SILENCE_DBM, RssiMap

DETAILS = {"place_calibration": {"wifi_scale": 1.5}}


@pytest.fixture(scope="module")
def old():
    with zipfile.ZipFile(Path(__file__).with_name("format_1_model.zip")) as archive:
        files = [name for name in archive.namelist() if name.endswith(".npz")]
        return {Path(f).name.split(".")[0]: dict(np.load(archive.open(f))) for f in files}


def test_a_scan_of_a_cells_own_levels_is_placed_there(old):
    rssi, cells = RssiMap(**migrate_wifi(old, DETAILS)["rssi"]), old["cells"]["xy"]
    errors_m = []
    for cell, dbm in enumerate(old["rssi"]["mean_dbm"].T):
        scan = {name: d for name, d in zip(rssi.names, dbm, strict=True) if d > SILENCE_DBM + 10}
        ratio = rssi.log_ratio(scan)
        assert ratio[cell] > 0
        errors_m.append(np.linalg.norm(cells[ratio.argmax()] - cells[cell]))
    assert np.median(errors_m) < 0.5


def test_csi_keeps_its_distances_and_its_votes(old):
    before, csi = old["csi_0"], CsiMap(**migrate_wifi(old, DETAILS)["csi_0"])
    distances = cdist(before["examples"][:1], before["examples"], "sqeuclidean")[0]
    match = csi.match(csi.examples[0])
    assert np.sort(match.distances) == pytest.approx(np.sort(distances), rel=0.03, abs=0.01)
    votes = np.bincount(match.points, match.votes, before["votes"].shape[1])
    shares = np.bincount(csi.example_points, minlength=len(votes)) / len(csi.examples)
    expected = np.exp(-distances) @ before["votes"]
    assert votes - shares * votes.sum() == pytest.approx(expected, abs=0.02)


def test_a_model_without_wifi_has_nothing_to_migrate(old):
    assert migrate_wifi({"points": old["points"]}, {}) == {}
