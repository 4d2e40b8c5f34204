from wivi import load_model
from wivi.benchmark.reliability import judge
from wivi.sim.scenarios import scenario
from wivi.train.settings import TrainSettings
from wivi.train.training import train


def test_two_plain_identical_rooms_without_wifi_are_never_confused_with_confidence(tmp_path):
    made = scenario(4038, queries=48)
    assert (made.site.rooms, made.site.room_likeness) == (2, "exact")
    assert not made.survey.samples[0].observation.scans
    train(made.survey, tmp_path / "model", TrainSettings(threads=1))
    answers = list(judge(load_model(tmp_path / "model"), made))
    assert any(answer.wrong for answer in answers)
    assert not any(answer.ok and answer.wrong for answer in answers)
