from wivi import Status
from wivi.benchmark.turning import circle
from wivi.evaluate.scores import score
from wivi.sim import drives


def test_a_fast_turn_with_cameras_out_of_step_stays_within_5_cm_and_a_degree(
    sim_localizer, later_simulator
):
    (centre,) = drives.anywhere(later_simulator.building.occupancy, 1)
    outcomes = list(circle(sim_localizer, later_simulator, centre, duration_s=3))
    scores = score(outcomes, sim_localizer.points)
    assert scores.error_m.median < 0.05
    assert scores.heading_error_deg.median < 1
    assert scores.share(Status.OK) > 0.8
