import numpy as np

from wivi.benchmark import redecoration
from wivi.sim.building import Building
from wivi.sim.rig import four_cameras
from wivi.sim.site import TINY, Site


def test_a_refresh_mends_a_redecorated_room(tmp_path, monkeypatch):
    # A quarter of one room would not trouble the localizer, so nearly all of it counts as that.
    monkeypatch.setattr(Building, "quarter", lambda _, xy: (np.asarray(xy) > 3.7).all(axis=-1) * 3)
    two_cameras = {name: four_cameras()[name] for name in ("front", "back")}
    monkeypatch.setattr("wivi.sim.simulator.four_cameras", lambda: two_cameras)
    figures = redecoration.run(tmp_path, Site(TINY), errands=5, queries=7)
    assert figures["changed areas flagged (share)"] > 0.5
    assert figures["new model swapped in"]
    assert figures["stale: median error (m)"] > 0.1
    assert figures["refreshed: median error (m)"] < 0.03
