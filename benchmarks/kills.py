"""Kills the surveyor, and the training, at random moments, and checks what they leave."""

import random
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from wivi_localization.action import Survey

from wivi.errors import WiviError
from wivi.methods import load_model
from wivi.progress import progress
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State
from wivi.train.settings import TrainSettings
from wivi.train.update import CANDIDATE, PREVIOUS, update_model
from wivi_ros.dds import private_domain
from wivi_ros.process import Process, node_command

_DEADLINE_S = 600.0
_ROBOT = {"rooms": 1, "publish_clock": True, "time_factor": 5.0, "odometry_hz": 10.0}


def run(folder: Path, kills: int = 20, camera_hz: float = 3.0) -> dict[str, float]:
    chance = random.Random(0)
    return {
        **kill_surveyor(folder / "site.db", kills, chance, camera_hz),
        **kill_training(folder / "site.db", folder / "model", kills, chance),
    }


def kill_surveyor(
    path: Path, kills: int, chance: random.Random, camera_hz: float
) -> dict[str, float]:
    """Each surveyor resumes the survey of the one before, and the last one finishes it."""
    settings = {"database": path, "start": "survey", "spacing_m": 1.0, "patience_s": 3600.0}
    command = node_command("surveyor", {**settings, "use_sim_time": True})
    robot = node_command("sim_robot", {**_ROBOT, "camera_hz": camera_hz, "csi_packets_hz": 50.0})
    stored = confirmed = lost = 0
    with private_domain(), Process(robot), _Feedback() as feedback:
        for _ in progress(range(kills), "Killing the surveyor"):
            with Process(command) as surveyor:
                if chance.random() < 0.8:  # The others are killed as they start.
                    feedback.wait(lambda: feedback.samples or _has_ended(surveyor))
                end_s = time.monotonic() + chance.uniform(0, 1.5)
                feedback.wait(lambda: time.monotonic() > end_s)  # noqa: B023
                surveyor.kill()
            now_stored, samples = _count_whole_samples(path), feedback.take_samples()
            lost += max(0, stored + samples - now_stored)
            stored, confirmed = now_stored, confirmed + samples
        with Process(command) as surveyor:
            feedback.wait(lambda: _has_ended(surveyor))
            ends = "; 0 out of reach, 0 without", "No stop is missing"
            is_finished = any(words in surveyor.output for words in ends)
    return {
        "surveyor: kills": kills,
        "surveyor: confirmed samples": confirmed,
        "surveyor: confirmed samples lost": lost,
        "surveyor: route finished": float(is_finished),
    }


def kill_training(path: Path, model: Path, kills: int, chance: random.Random) -> dict[str, float]:
    """Every second kill is aimed at the moments in which a model is being written."""
    first = model.with_name("first")
    with SurveyDatabase.open(path) as database:
        labels = database.labels(State.ACTIVE)
        samples = database.survey(labels).samples
        # The first model sees only a corner, so that every update is better and swaps.
        database.set_state([label.id for label in labels[len(labels) // 4 :]], State.RETIRED)
        update_model(database, first, TrainSettings(threads=1))
        visit_id = database.begin_visit("again")
        for sample in samples:
            database.append(visit_id, sample)
        stored = len(database.labels())
    command = [sys.executable, "-m", "wivi_cli", "update", "--threads=1", str(path), str(model)]
    loads = whole = 0
    duration_s = 0.0
    for kill in progress(range(-1, kills), "Killing the training"):
        shutil.rmtree(model, ignore_errors=True)
        shutil.copytree(first, model)
        began_s = time.monotonic()
        with Process(command) as training:
            if kill < 0:  # One run to its end, to know how long one takes.
                training.wait(_DEADLINE_S)
                duration_s = time.monotonic() - began_s
                continue
            if kill % 2:
                written = model / chance.choice([CANDIDATE, PREVIOUS, PREVIOUS])
                while not written.exists() and training.poll() is None:
                    time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.03 if kill % 2 else duration_s))
            training.kill()
        loads += load_model(model).locate(samples[0].observation).pose is not None
        whole += _count_whole_samples(path) == stored
    return {
        "training: kills": kills,
        "training: models that load and locate": loads,
        "training: databases whole": whole,
    }


def _has_ended(surveyor: Process) -> bool:
    if surveyor.poll() is not None:
        raise WiviError(f"The surveyor exited by itself:\n{surveyor.output}")
    return "Sampled" in surveyor.output or "No stop is missing" in surveyor.output


def _count_whole_samples(path: Path) -> int:
    """Reading a sample checks each of its signals' checksums."""
    with SurveyDatabase.open(path, create=True) as database:
        return sum(bool(one.observation) for one in database.survey(database.labels()).samples)


class _Feedback:
    """How many samples the surveyor has confirmed to whoever listens."""

    def __init__(self) -> None:
        self.samples = 0
        self._goal, self._ended = b"", {b""}
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self._node = rclpy.create_node("kills", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        topic = "wivi/survey/_action/feedback"
        self._node.create_subscription(Survey.Impl.FeedbackMessage, topic, self._hear, 100)

    def __enter__(self) -> "_Feedback":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.shutdown()

    def wait(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _DEADLINE_S
        while not condition():
            if time.monotonic() > deadline:
                raise WiviError(f"The surveyor made no progress in {_DEADLINE_S:g} s.")
            self._executor.spin_once(timeout_sec=0.01)

    def take_samples(self) -> int:
        """The last count of a surveyor that is gone."""
        end_s = time.monotonic() + 0.2
        self.wait(lambda: time.monotonic() > end_s)
        samples, self.samples = self.samples, 0
        self._ended.add(self._goal)
        return samples

    def _hear(self, message: Any) -> None:
        if (goal := bytes(message.goal_id.uuid)) not in self._ended:
            self._goal, self.samples = goal, message.feedback.samples
