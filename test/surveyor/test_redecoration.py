from wivi.benchmark import redecoration
from wivi.sim.site import Site
from wivi.surveyor.mission import MissionSettings


def test_a_refresh_finds_and_mends_the_one_redecorated_room_of_four(tmp_path):
    site, sparse = Site(4, room_likeness="none"), MissionSettings(step_m=2.0)
    figures = redecoration.run(tmp_path, site, 5, 32, sparse, compare_fresh=False)
    assert figures["changed areas flagged (share)"] > 0.5 > figures["other areas flagged (share)"]
    assert figures["refresh / full route"] < 0.7
    assert figures["new model swapped in"]
    error_m = "mean error in the changed quarter (m)"
    assert figures[f"refreshed: {error_m}"] < figures[f"stale: {error_m}"] / 3
    assert figures["refreshed: ok (share)"] > figures["stale: ok (share)"]
