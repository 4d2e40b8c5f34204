import numpy as np

from wivi import Pose
from wivi.benchmark import redecoration
from wivi.geometry.occupancy import OCCUPIED, OccupancyMap
from wivi.sim.building import Building
from wivi.sim.site import Site
from wivi.surveyor.mission import MissionSettings


def test_a_refresh_finds_and_mends_the_one_redecorated_room_of_two(tmp_path):
    site = Site(4, room_likeness="none")
    # To be quick, the robot keeps to the two southern rooms and their side of the corridor.
    middle_m = Building(site).room_centres[:, 1].mean()
    north = OccupancyMap(np.full((1, 1), OCCUPIED, np.int8), 100.0, Pose(-50, middle_m + 0.3))
    mission = MissionSettings(keep_out=north, step_m=2.0)
    figures = redecoration.run(tmp_path, site, 6, 16, mission, compare_fresh=False)
    assert figures["changed areas flagged (share)"] > 0.5
    assert figures["other areas flagged (share)"] < 0.2
    # The room has half of the stops. The route also leads there and back.
    assert figures["refresh / full stops"] < 0.55
    assert figures["refresh / full route"] < 0.85
    assert figures["new model swapped in"]
    ok = "ok in the changed quarter (share)"
    assert figures[f"stale: {ok}"] <= 0.5
    assert figures[f"refreshed: {ok}"] > 0.8
    assert figures["refreshed: mean error in the changed quarter (m)"] < 0.1
