from dataclasses import replace

import numpy as np

from wivi import Status, load_model
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings
from wivi.train.training import train


def test_a_new_part_is_mapped_and_the_rest_is_kept(sim_survey, sim_model, sim_queries, tmp_path):
    other_room = Simulator(Site(TINY, seed=7))
    poses = [sample.pose for sample in sim_survey.samples]
    added = [
        replace(
            s,
            pose=replace(s.pose, x=s.pose.x + 10),
            observation=replace(s.observation, csi=(), scans=()),
        )
        for s in other_room.samples(poses[:30], with_odometry=False)
    ]
    # The new samples come first, so every kept sample changes its index.
    train(
        Survey([*added, *sim_survey.samples]),
        tmp_path,
        TrainSettings(threads=1, previous=sim_model),
    )
    old, new = load_model(sim_model), load_model(tmp_path)
    assert any("30 samples were mapped again" in note for note in new.manifest.notes)
    for query, _ in sim_queries[:4]:
        before, after = old.locate(query), new.locate(query)
        assert after.pose.distance_to(before.pose) < 0.01
        assert after.matches == {c: (s + 30, name) for c, (s, name) in before.matches.items()}
    answer = new.locate(added[15].observation)
    assert answer.status is Status.OK
    assert answer.pose.distance_to(added[15].pose) < 0.03


def test_labels_that_training_corrected_stay_corrected(sim_survey, later_simulator, tmp_path):
    def without_csi(samples):
        return [replace(s, observation=replace(s.observation, csi=())) for s in samples]

    def moved_east(samples, distance_m):
        return [replace(s, pose=replace(s.pose, x=s.pose.x + distance_m)) for s in samples]

    east = int(sim_survey.poses[:, 0].argmax())
    poses = [sample.pose for sample in sim_survey.samples][max(east - 6, 0) :][:12]
    slipped = moved_east(later_simulator.samples(poses, with_odometry=False), 0.9)
    samples = without_csi([*sim_survey.samples, *slipped])
    train(Survey(samples), tmp_path / "old", TrainSettings(threads=1))
    added = moved_east(Simulator(Site(TINY, seed=7)).samples(poses, with_odometry=False), 10)
    settings = TrainSettings(threads=1, previous=tmp_path / "old")
    train(Survey([*samples, *without_csi(added)]), tmp_path / "new", settings)

    new = load_model(tmp_path / "new")
    assert any("12 samples were mapped again" in note for note in new.manifest.notes)
    x_m = new.points[:, 0]
    assert x_m[x_m < 8].max() < sim_survey.poses[:, 0].max() + 0.1


def test_landmarks_keep_their_places_when_a_map_is_split_and_joined(sim_localizer):
    whole = sim_localizer.landmarks.map
    order = np.random.default_rng(0).permutation(len(whole.sample))
    joined = whole.only(order[:100]).joined(whole.only(order[100:]))
    ours, theirs = joined.seen_from(np.arange(len(order))), whole.seen_from(order)
    np.testing.assert_allclose(joined.positions(ours), whole.positions(theirs), atol=1e-4)
    assert np.array_equal(joined.descriptors[ours], whole.descriptors[theirs])
    assert len(joined.thumbnails) == joined.first_byte[-1] == len(whole.thumbnails)
