from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from wivi import Observation, Pose, Scan, WiviError
from wivi.papers.compare import decisions, pictures
from wivi.papers.compare.bench import Bench
from wivi.papers.compare.comparison import compare
from wivi.papers.compare.sift import SiftSearch
from wivi.retrieval.areas import Areas
from wivi.survey.sample import Sample, Survey
from wivi.train.settings import TrainSettings
from wivi_cli.main import app

SETTINGS = TrainSettings(threads=1, epochs=1)


def mean_m(text, label):
    return float(next(line for line in text.splitlines() if f"| {label}" in line).split("|")[2])


def test_every_table_is_printed_written_and_plotted(quick, survey_with, tmp_path):
    survey = survey_with("csi", "frames", "scans")
    queries = [(sample.observation, sample.pose) for sample in survey.samples[:4]]
    text = "".join(compare(survey, queries, tmp_path, SETTINGS))
    plots = {"csi-features", "sources", "rank", "fusion", "jvwl", "grid"}
    assert {path.stem for path in tmp_path.glob("*.png")} == plots
    for label in (
        *("ConFi", "CiFi", "Li et al.", "CSI alone", "Images alone", "Rank 20", "Stage-based"),
        *(
            "Decision-level",
            "Concatenation",
            "Full tensor",
            "SVM alone",
            "WiFi and SIFT",
            "JVWL, 2 m",
        ),
    ):
        assert 0 <= mean_m(text, label) < 6
    assert "was frozen" in text
    assert "GoogLeNet's weights could not be downloaded" in text
    assert set(text.splitlines()) <= set((tmp_path / "tables.md").read_text().splitlines())


def test_a_query_without_a_signal_counts_against_the_method(survey_with, sim_queries, tmp_path):
    queries = [*sim_queries[:3], (Observation(), sim_queries[3][1])]
    assert "SVM alone (1 unanswered)" in next(
        compare(survey_with("scans"), queries, tmp_path, SETTINGS)
    )


def test_queries_that_cannot_be_scored_are_refused(survey_with, sim_queries, tmp_path):
    query, truth = sim_queries[0]
    with pytest.raises(WiviError, match="true pose"):
        next(compare(survey_with("scans"), [(query, None)], tmp_path, SETTINGS))
    with pytest.raises(WiviError, match="share no"):
        next(compare(survey_with("scans"), [(replace(query, scans=()), truth)], tmp_path, SETTINGS))


def test_the_command_runs_only_what_the_signals_allow(tmp_path):
    table, database = tmp_path / "survey.csv", str(tmp_path / "site.db")
    table.write_text(
        "x,y,rssi:a,rssi:b\n" + "".join(f"{x},0,{-40 - x},{x - 80}\n" for x in range(20))
    )
    runner = CliRunner()
    assert runner.invoke(app, ["import", database, str(table)]).exit_code == 0
    result = runner.invoke(
        app, ["compare", database, str(table), "--report", str(tmp_path / "out")]
    )
    assert mean_m(result.stdout, "SVM alone") < 1
    assert "LRF-WiVi" not in result.stdout
    assert (tmp_path / "out" / "tables.md").is_file()


def test_floors_with_the_same_coordinates_are_kept_apart():
    samples = [
        Sample(Observation(scans=[Scan({f"{floor}a": -40.0 - x, f"{floor}b": x - 80.0})]), pose)
        for floor in "12"
        for x in range(20)
        for pose in [Pose(x if floor == "1" else 19 - x, floor=floor)]
    ]
    queries = [(sample.observation, sample.pose) for sample in samples]
    bench = Bench(Survey(samples), queries, SETTINGS)
    assert np.ptp(bench.points[:, 0]) > 100
    scores = bench.score(lambda query: bench.survey.poses[query, [0, 1, 3]])
    assert (scores.right_floor, scores.error_m.max) == (1, 0)


def test_sift_finds_the_matching_sample_but_only_within_the_chosen_areas(survey_with):
    samples = survey_with("frames").samples[::8]
    centres = np.array([sample.pose.xy for sample in samples])
    search = SiftSearch(Survey(samples), Areas(np.arange(3)[:, None], centres, np.full(3, 0.01)))
    frames = samples[1].observation.frames
    np.testing.assert_array_equal(search.locate(frames, np.arange(3))[:2], centres[1])
    assert search.locate(frames, np.arange(0)) is None
    assert search.locate([], np.arange(3)) is None


def test_cifi_sees_the_angle_of_arrival():
    values = np.exp(1j * np.pi * np.sin(0.4) * np.arange(3)).reshape(1, 3, 1, 1)
    np.testing.assert_allclose(pictures.cifi(values, np.arange(1)).ravel(), [0.4, 0.4])


def test_the_baselines_settle_a_disagreement_each_by_its_rule():
    points = np.column_stack([np.arange(12), np.zeros((12, 2))])
    csi, image = np.full((2, 12), 1e-6)
    csi[:3], image[[2, 11]] = 0.33, (0.1, 0.9)
    assert decisions.stage_based(csi, image, points)[0] == pytest.approx(2, abs=0.01)
    assert decisions.decision_level(csi, image, points)[0] == pytest.approx(10.1, abs=0.01)
