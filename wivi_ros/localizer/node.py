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
from wivi_ros.localizer.inputs import Inputs
from wivi_ros.localizer.map_to_odom import MapToOdom
from wivi_ros.localizer.markers import Markers
from wivi_ros.localizer.model_source import ModelSource
from wivi_ros.localizer.outputs import Outputs
from wivi_ros.localizer.settings import LocalizerSettings
from wivi_ros.localizer.worker import Answer, Worker
from wivi_ros.node import WiviNode
from wivi_ros.transforms import TransformListener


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
        self._transforms = transforms = TransformListener(self, self.settings.odom_frame)
        self._inputs = inputs = Inputs(self, transforms, self._publish_pose)
        self._outputs, self._markers = Outputs(self), Markers(self)
        self._diagnostics = Diagnostics(self)
        if self._models.localizer:
            self._connect(self._models.localizer)
        tf = self.settings.publish_tf
        self._map_to_odom = MapToOdom(self, inputs, transforms, self._estimate) if tf else None
        self._amcl = None if tf else AmclWatch(self, transforms)
        self._clock_watch = ClockWatch(self, self._start_anew)

        self._answers: deque[tuple[Tracker, Answer]] = deque()
        self._answered = self.create_guard_condition(self._take_answers)
        self._worker = Worker(inputs, self.settings.max_rate_hz, self._hand_over)
        self.create_service(Trigger, "wivi/relocalize", self._relocalize)
        self.create_timer(1.0, self._report, clock=self.steady_clock)
        self.create_timer(0.25, self._draw, clock=self.steady_clock)
        self._active = True
        self._publish_status(self._estimate())

    def stop(self) -> None:
        self._active = False
        self._worker.stop()
        self._clock_watch.close()
        self._publish_status(Estimate(Status.LOST, (), "The node has stopped.", self.now_s()))

    def on_fix(self, fix: Estimate) -> None:
        """For what a method publishes beyond the pose."""

    def _use(self, localizer: Localizer) -> None:
        if self._active:
            self._connect(localizer)
        manifest = localizer.manifest
        has_wifi = manifest.csi_links or manifest.access_points
        if not manifest.method.startswith(self.method) and has_wifi:
            self.get_logger().warning(
                f"The model {localizer.model.folder} is of the method {manifest.method}, and this "
                f"node is {self.method}'s. It works, but the other node suits it."
            )

    def _connect(self, localizer: Localizer) -> None:
        self._inputs.use(localizer)
        self._outputs.use(localizer.model)
        self._markers.use(localizer)

    def _estimate(self) -> Estimate:
        """The tracker's, unless both the signals and the odometry have stopped."""
        tracker, now_s = self._inputs.tracker, self.now_s()
        if tracker is None:
            return Estimate(Status.LOST, reason=self._models.absence, stamp_s=now_s)
        estimate = tracker.estimate()
        if now_s - estimate.stamp_s > self._inputs.signal_timeout_s:
            reason = "No usable signal arrives."
            return replace(estimate, status=Status.LOST, reason=reason, stamp_s=now_s)
        return estimate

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
            if self._amcl:
                self._amcl.on_answer(answer)
            self.on_fix(answer.alone)
            self._publish_pose(with_status=True)

    def _publish_pose(self, with_status: bool = False) -> None:
        estimate = self._estimate()
        if with_status or self._outputs.differs(estimate):
            self._publish_status(estimate)
        if self._outputs.publish_pose(estimate) and estimate.pose:
            self._markers.extend_path(estimate.pose)

    def _publish_status(self, estimate: Estimate) -> None:
        self._outputs.publish_status(estimate, bool(self._amcl and self._amcl.disagrees))

    def _report(self) -> None:
        parts = (self._clock_watch, self._inputs, self._worker, self._map_to_odom, self._amcl)
        self._outputs.record_problems([each for part in parts if part for each in part.problems()])
        self._publish_status(self._estimate())
        self._diagnostics.publish(self._outputs.status, self._inputs.topics)

    def _draw(self) -> None:
        self._markers.publish(self._estimate())

    def _relocalize(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._inputs.tracker is None:
            response.message = self._models.absence
            return response
        self._inputs.forget_track()
        response.success, response.message = True, "Searching the whole survey."
        if self._amcl:
            self._amcl.request_seed()
            response.message += " The first confident pose goes to initialpose."
        return response

    def _start_anew(self) -> None:
        self._inputs.forget_all()
        self._transforms.buffer.clear()
        self._outputs.forget()
        if self._amcl:
            self._amcl.forget()
        self._report()
