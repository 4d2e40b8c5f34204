from wivi import Pose
from wivi.survey.thinning import Thinning


def test_a_move_or_a_turn_earns_a_sample():
    thinning = Thinning(distance_m=1, turn_rad=0.5)
    poses = [Pose(0, 0, 3), Pose(0.6, 0, 3), Pose(1.2, 0, 3), Pose(1.2, 0, -3), Pose(1.2, 0, -2.7)]
    assert [thinning.keeps(pose, 0) for pose in poses] == [True, False, True, False, True]


def test_a_long_standstill_gives_only_a_few_samples():
    thinning = Thinning()
    assert [second for second in range(600) if thinning.keeps(Pose(), second)] == [0, 2, 4]
