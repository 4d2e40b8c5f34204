"""Trying a recording as its user will: tracked with a model, or checked as a survey."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from wivi.doctor.finding import Finding, Level
from wivi.errors import WiviError
from wivi.estimate import Estimate, Status
from wivi.geometry.pose import Pose
from wivi.locate.localizer import Localizer
from wivi.recordings.bags.bag import TrafficRecording
from wivi.recordings.bags.doubts import UNCERTAIN
from wivi.signals.observation import Observation
from wivi.survey.check import check_survey
from wivi.survey.sample import Sample, Survey
from wivi.survey.slam import disagrees
from wivi.track.tracker import Tracker

_MAX_FIXES, _FIX_EVERY_S = 40, 0.45
_MAX_HEADING_BIAS_DEG = 3.0
_THUMBNAIL = (160, 120)


def try_survey(recording: TrafficRecording) -> Iterator[Finding]:
    """What `wivi import` would leave out."""
    try:
        survey = Survey([_thumbnails(sample) for sample in recording.samples()], recording.maps)
    except WiviError as error:
        yield Finding(Level.FAIL, "survey", str(error))
        return
    checked = check_survey(survey)
    for note in checked.label_notes("Import will set aside"):
        yield Finding(Level.WARN if checked.kept else Level.FAIL, "survey", note)
    for note in checked.camera_notes():
        yield Finding(Level.FAIL, "survey", f"{note} Check the driver's log and the cable.")
    for what, count in recording.dropped.items():
        if what.endswith(UNCERTAIN):
            yield Finding(Level.WARN, "survey", f"Import will drop {count} {what}.")
    if not checked.notes:
        yield Finding(Level.OK, "survey", f"{len(survey.samples)} samples, and no fault in them.")


def try_model(recording: TrafficRecording, localizer: Localizer) -> Iterator[Finding]:
    """Tracks the first few seconds, and compares the answers with the SLAM pose if there is one."""
    tracker, answers, faults = Tracker(localizer), [], Counter[str]()
    sentences: dict[str, str] = {}
    try:
        for observation, slam in islice(_spaced(recording), _MAX_FIXES):
            answers.append((estimate := tracker.update(observation), slam))
            # The tracker checks every camera only as the robot drives. A single fix always does.
            fix = localizer.locate(observation)
            found = {
                **(fix.camera_faults if fix.status is Status.OK else {}),
                **estimate.camera_faults,
            }
            sentences |= found
            faults.update(found.keys())
    except WiviError as error:
        yield Finding(Level.FAIL, "trial fix", str(error))
        return
    problems = tracker.problems()
    for camera, sentence in sorted(sentences.items()):
        # A person in front of a camera spoils a fix or two.
        if 3 * faults[camera] >= len(answers) or sentence in problems:
            advice = "Check its mount and its lens."
            yield Finding(Level.WARN, f"camera {camera}", f"{sentence} {advice}")
    for sentence in problems:
        if sentence not in sentences.values():
            yield Finding(Level.WARN, "tracking", sentence)
    if answers:
        yield _last_answer(*answers[-1])
        yield from _heading_bias(answers)


def _thumbnails(sample: Sample) -> Sample:
    """Small enough to keep a whole bag in memory, and still equal only if the images were."""
    frames = [
        replace(frame, image=cv2.resize(frame.grey(), _THUMBNAIL, interpolation=cv2.INTER_AREA))
        for frame in sample.observation.frames
    ]
    return replace(sample, observation=replace(sample.observation, frames=frames, csi=()))


def _spaced(recording: TrafficRecording) -> Iterator[tuple[Observation, Pose | None]]:
    last_s = -math.inf
    for observation, slam in recording.queries():
        if observation and abs(observation.stamp_s - last_s) >= _FIX_EVERY_S:
            last_s = observation.stamp_s
            yield observation, slam


def _last_answer(estimate: Estimate, slam: Pose | None) -> Finding:
    if (pose := estimate.pose) is None:
        return Finding(Level.FAIL, "trial fix", f"none. {estimate.reason}")
    text = f"{estimate.status.value} at ({pose.x:.2f}, {pose.y:.2f})"
    text += f" on floor {pose.floor}" if pose.floor else ""
    if slam:
        text += f", {math.dist(pose.xy, slam.xy):.2f} m from the SLAM pose"
    if estimate.status is Status.OK and not (slam and disagrees(estimate.hypotheses[0], slam)):
        return Finding(Level.OK, "trial fix", f"{text}.")
    advice = "If this happens in many places, check that this is the map that was surveyed."
    return Finding(
        Level.WARN, "trial fix", " ".join(filter(None, [f"{text}.", estimate.reason, advice]))
    )


def _heading_bias(answers: list[tuple[Estimate, Pose | None]]) -> Iterator[Finding]:
    """A lone camera that has been turned looks to the localizer like a turned robot."""
    turns_deg = [
        math.degrees(slam.turn_to(best.pose))
        for estimate, slam in answers
        for best in estimate.hypotheses[:1]
        if slam and best.from_landmarks and not disagrees(best, slam)
    ]
    if len(turns_deg) >= 3 and abs(bias_deg := np.median(turns_deg)) > _MAX_HEADING_BIAS_DEG:
        yield Finding(
            Level.WARN,
            "cameras",
            f"their heading differs from SLAM's by {bias_deg:+.0f}° throughout. If SLAM is right, "
            "a camera has been turned on its mount, or its images are stamped at the wrong time.",
        )
