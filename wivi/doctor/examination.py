"""All the checks, and their report."""

from collections import Counter
from collections.abc import Sequence

from wivi.doctor.finding import Finding, Level
from wivi.doctor.frames import check_calibrations, check_transforms
from wivi.doctor.model_fit import check_fit
from wivi.doctor.topics import check_qos, check_signals
from wivi.doctor.trial import try_model, try_survey
from wivi.locate.localizer import Localizer
from wivi.recordings.bags.bag import TrafficRecording
from wivi.recordings.bags.robot import Robot


def examine(recording: TrafficRecording, localizer: Localizer | None = None) -> list[Finding]:
    """Whether the robot's traffic would serve for a survey or, given a model, for localizing."""
    robot = recording.robot
    damage = [Finding(Level.WARN, "bag", f"{text}.") for text in robot.traffic.damage]
    findings = [
        *damage,
        *check_signals(robot),
        *check_qos(robot),
        *check_transforms(robot, surveying=localizer is None),
        *check_calibrations(robot, localizer.manifest.cameras if localizer else {}),
        *(check_fit(robot, localizer) if localizer else ()),
    ]
    if localizer and robot.signals:
        findings += try_model(recording, localizer)
    elif not any(
        one.level is Level.FAIL and one.subject in ("signals", "poses") for one in findings
    ):
        findings += try_survey(recording)
    return findings


def report(robot: Robot, findings: Sequence[Finding]) -> str:
    streams = [robot.traffic.streams[name] for name in sorted(robot.traffic.streams)]
    width = max((len(stream.name) for stream in streams), default=0)
    counts = Counter(finding.level for finding in findings)
    return "\n".join(
        [
            f"{len(robot.traffic)} messages on {len(streams)} topics",
            *(f"  {s.name:<{width}} {s.count:>8}  {s.topic.type}" for s in streams),
            "",
            *map(str, findings),
            "",
            f"To fix: {counts[Level.FAIL]}. To improve: {counts[Level.WARN]}.",
        ]
    )
