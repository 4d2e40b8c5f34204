"""The localizer node. Only the worker's fixes run off the executor's thread."""

from collections import deque
from dataclasses import replace
from typing import Any, ClassVar

from std_srvs.srv import Trigger

from wivi.estimate import Estimate, Status
from wivi.locate.localizer import Localizer
from wivi.track.tracker import Tracker
from wivi_ros.localizer.amcl import AmclWatch
from wivi_ros.localizer.clock import ClockWatch
from wivi_ros.localizer.diagnostics import Diagnostics
from wivi_ros.localizer.floors import Floors
from wivi_ros.localizer.inputs import Inputs
from wivi_ros.localizer.look_around import LookAround
from wivi_ros.localizer.map_check import MapCheck
from wivi_ros.localizer.map_to_odom import MapToOdom
from wivi_ros.localizer.markers import Markers
from wivi_ros.localizer.matches import Matches
from wivi_ros.localizer.model_source import ModelSource
from wivi_ros.localizer.outputs import Outputs
from wivi_ros.localizer.settings import LocalizerSettings
from wivi_ros.localizer.start_pose import LastPoseFile, StartPoseListener
from wivi_ros.localizer.trust import advice, objection
from wivi_ros.localizer.worker import Answer, Worker
from wivi_ros.node import WiviNode
from wivi_ros.transforms import TransformListener

_CERTAIN = 0.995


class LocalizerNode(WiviNode[LocalizerSettings]):
    method: ClassVar[str]
    """The node serves this method and its published form."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, LocalizerSettings, **options)
        self._models = ModelSource(self, self._use)
        self._active = False

    def prepare(self) -> None:
        self._models.load()

    def start(self) -> None:
        settings = self.settings
        self._transforms = transforms = TransformListener(self, settings.odom_frame)
        self._inputs = inputs = Inputs(self, transforms, self._publish_pose)
        self._outputs, self._markers, self._floors = Outputs(self), Markers(self), Floors(self)
        self._diagnostics = Diagnostics(self)
        self._map_check = MapCheck(self, self._floors)
        inputs.is_paused = lambda: bool(self._map_check.obstacle())
        self._last_pose = LastPoseFile(self) if settings.remember_pose else None
        if self._models.localizer:
            self._connect(self._models.localizer)
        StartPoseListener(self, inputs, self._floors)
        self._look_around = LookAround(self, inputs, self._is_certain)
        self._map_to_odom: MapToOdom | None = None
        self._amcl: AmclWatch | None = None
        if settings.publish_tf:
            self._map_to_odom = MapToOdom(self, inputs, transforms, self._estimate, self._objection)
        else:
            self._amcl = AmclWatch(self, transforms, self._objection)
        self._clock_watch = ClockWatch(self, self._start_anew)

        self._answers: deque[tuple[Tracker, Answer]] = deque()
        self._answered = self.create_guard_condition(self._take_answers)
        self._worker = Worker(inputs, Matches(self), settings.max_rate_hz, self._hand_over)
        self.create_service(Trigger, "wivi/relocalize", self._relocalize)
        self.create_timer(1.0, self._report, clock=self.steady_clock)
        self.create_timer(0.25, self._draw, clock=self.steady_clock)
        self._active = True
        self._publish_status(self._estimate())

    def stop(self) -> None:
        self._active = False
        self._look_around.close()
        self._worker.stop()
        self._clock_watch.close()
        if self._last_pose:
            self._last_pose.note(self._estimate())
            self._last_pose.save()
        self._publish_status(self._no_pose("The node has stopped."))

    def on_fix(self, fix: Estimate) -> None:
        """For what a method publishes beyond the pose."""

    def _use(self, localizer: Localizer) -> None:
        if self._active:
            self._connect(localizer)
        manifest = localizer.manifest
        has_wifi = manifest.csi_links or manifest.access_points
        if not manifest.method.startswith(self.method) and has_wifi:
            self.get_logger().warning(
                f"The model {localizer.model.folder} uses the method {manifest.method}, but this "
                f"node is meant for {self.method}. The model works here too. To start its own "
                "node, change the launch argument `method`."
            )

    def _connect(self, localizer: Localizer) -> None:
        is_first = self._inputs.tracker is None
        self._inputs.use(localizer)
        self._markers.use(localizer)
        for part in (self._outputs, self._floors, self._map_check):
            part.use(localizer.model)
        remembered = self._last_pose.use(localizer.model) if self._last_pose else None
        if is_first and remembered and self._inputs.tracker:
            self._inputs.tracker.remember(remembered)
            pose = remembered.pose
            self.get_logger().info(
                f"The last pose was {pose.x:.2f}, {pose.y:.2f}. It is used as a prior."
            )

    def _is_certain(self) -> bool:
        """Whether the pose may be acted on, and is too probable for the next view to undo."""
        estimate = self._estimate()
        return not self._objection(estimate) and estimate.hypotheses[0].probability > _CERTAIN

    def _estimate(self) -> Estimate:
        """The tracker's, unless the tracker has nothing to work with."""
        inputs, tracker = self._inputs, self._inputs.tracker
        if tracker is None:
            return self._no_pose(self._models.absence)
        if obstacle := self._map_check.obstacle():
            return self._no_pose(obstacle)
        estimate, now_s = tracker.estimate(), self.now_s()
        oldest_s = now_s - inputs.signal_timeout_s
        if tracker.last_fix and estimate.stamp_s >= oldest_s:
            return estimate
        signal_s = inputs.signals.recent.stamp_s(now_s)
        has_signal = signal_s is not None and signal_s >= oldest_s
        return self._no_pose("Searching the survey." if has_signal else "No signal arrives.")

    def _no_pose(self, reason: str) -> Estimate:
        return Estimate(Status.LOST, reason=reason, stamp_s=self.now_s())

    def _objection(self, estimate: Estimate) -> str:
        """The end of a sentence on why the estimate must not reach TF or AMCL; empty if it may."""
        floor = estimate.floor
        is_other_map = floor != self._floors.shown or self._map_check.differs_on(floor)
        other_map = "the map of this floor is not loaded." if is_other_map else ""
        return objection(estimate, self.settings.max_sigma_m) or other_map

    def _hand_over(self, tracker: Tracker, answer: Answer) -> None:
        self._answers.append((tracker, answer))
        self._answered.trigger()

    def _take_answers(self) -> None:
        while self._answers:
            tracker, answer = self._answers.popleft()
            if tracker is not self._inputs.tracker:
                continue
            self._outputs.record_fix(answer)
            self._diagnostics.count_fix(self._outputs.status.last_fix.latency_s)
            self.on_fix(answer.alone)
            self._publish_pose(with_status=True)
            if self._amcl:
                self._amcl.on_answer(answer)

    def _publish_pose(self, with_status: bool = False) -> None:
        estimate = self._estimate()
        if self._floors.follow(estimate) and self._amcl:
            self._amcl.change_floor()
        if with_status or self._outputs.differs(estimate):
            self._publish_status(estimate)
        if self._outputs.publish_pose(estimate) and estimate.pose:
            self._markers.extend_path(estimate.pose)

    def _publish_status(self, estimate: Estimate) -> None:
        if steps := advice(estimate, bool(self._inputs.signals.cameras), self.settings.publish_tf):
            estimate = replace(estimate, reason=f"{estimate.reason} {steps}")
        self._outputs.publish_status(estimate, bool(self._amcl and self._amcl.disagrees))

    def _report(self) -> None:
        parts: list[Any] = [self._clock_watch, self._map_check, self._inputs, self._worker]
        parts += filter(None, (self._map_to_odom, self._amcl))
        estimate = self._estimate()
        self._outputs.record_problems([each for part in parts for each in part.problems()])
        self._publish_status(estimate)
        self._diagnostics.publish(self._outputs.status, self._inputs.topics)
        self._floors.guess(estimate)
        if self._last_pose:
            self._last_pose.note(estimate)

    def _draw(self) -> None:
        self._markers.publish(self._estimate(), self._floors.shown or "")

    def _relocalize(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._inputs.tracker is None:
            response.message = self._models.absence
            return response
        self._inputs.forget_track()
        response.success, response.message = True, "Searching the whole survey."
        if self._amcl:
            self._amcl.request_seed()
            response.message += " The first confident pose will be published on initialpose."
        return response

    def _start_anew(self) -> None:
        self._inputs.forget_all()
        self._transforms.buffer.clear()
        self._outputs.forget()
        if self._amcl:
            self._amcl.forget()
        self._report()
