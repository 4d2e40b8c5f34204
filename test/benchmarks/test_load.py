from dataclasses import replace

from benchmarks.load import measure_node
from wivi.geometry.pose import IDENTITY


def test_the_node_is_measured_under_full_load(sim_model, sim_queries):
    standing = replace(sim_queries[0][0], odometry=IDENTITY)
    load = measure_node(sim_model, [standing], duration_s=2.0)

    assert min(load.first_pose_s, load.cores) > 0
    assert 50 < load.memory_mb < 500
