"""SLAM and the localizer, each checked against the other, for as long as the robot works."""

import logging
import math
from collections import deque

from wivi.estimate import Hypothesis, Status
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.survey.database import SurveyDatabase
from wivi.survey.map_change import EDITED_SHARE, REPLACED_SHARE, moved_share, surveyed_occupancy
from wivi.survey.records import State
from wivi.survey.sample import Sample
from wivi.survey.slam import SlamReading, SlamTrust, disagrees
from wivi.survey.thinning import Thinning
from wivi.surveyor.health import Health
from wivi.surveyor.suspicion import MEMORY_S, Suspicion

log = logging.getLogger(__name__)


class LabelValidator:
    """Decides whether a sample may be taken and trained on, and keeps the areas' health."""

    def __init__(self, database: SurveyDatabase, trust: SlamTrust, health: Health) -> None:
        self.database, self.trust, self.health = database, trust, health
        self.occupancy: OccupancyMap | None = None
        self.map_warning = ""
        self.set_aside: set[int] = set()
        """The ids of the samples that this validator has set aside."""
        self._is_other_map = False
        self._recent: deque[tuple[float, int]] = deque()
        self.reset()

    def reset(self) -> None:
        """Forgets all that has a stamp, for a clock that began again."""
        self.trust.reset()
        self._suspicion = Suspicion()
        self._recent.clear()
        self._own_tf_s = -math.inf
        # A robot that waits at its dock would otherwise fill that area with one view.
        self._thinning = Thinning(repeats=0)

    def refusal(self, now_s: float) -> str | None:
        """Why there can be no survey at all, if so."""
        if now_s - self._own_tf_s <= self.trust.limits.age_s + self.trust.limits.settle_s:
            return (
                "WiVi itself publishes map→odom, and a survey must not be labelled with its own "
                "estimates. Start AMCL or SLAM, and the localizer with publish_tf false."
            )
        return self.map_warning if self._is_other_map else None

    def see_own_tf(self, now_s: float) -> None:
        self._own_tf_s = now_s

    def see_map(self, occupancy: OccupancyMap) -> None:
        self.occupancy, surveyed = occupancy, surveyed_occupancy(self.database)
        share = moved_share(surveyed, occupancy) if surveyed else 0.0
        was = bool(self.map_warning), self._is_other_map
        self._is_other_map, self.map_warning = share > REPLACED_SHARE, ""
        if share > EDITED_SHARE:
            cure = "Survey into a new database" if self._is_other_map else "Survey again"
            self.map_warning = (
                f"The SLAM map is no longer the one that was surveyed: {share:.0%} of the walls "
                f"differ. {cure}, or go back to the old map."
            )
            if was != (True, self._is_other_map):
                log.warning(self.map_warning)

    def see_slam(self, reading: SlamReading, now_s: float) -> None:
        if before := self.trust.update(reading, now_s):
            self._set_aside_since(self._suspicion.jump(now_s, before, reading), "SLAM jumped")

    def see_answer(
        self, status: Status, guess: Hypothesis | None, slam: Pose, stamp_s: float, now_s: float
    ) -> None:
        """An ambiguous answer with the right guess is passed over: look-alikes are not stale."""
        if not (status is Status.AMBIGUOUS and guess and not disagrees(guess, slam)):
            self.see_fix(guess if status is Status.OK else None, slam, stamp_s, now_s)

    def see_fix(self, fix: Hypothesis | None, slam: Pose, stamp_s: float, now_s: float) -> None:
        """An `ok` fix, or None for a failed one, and the SLAM pose at its stamp."""
        reading = self.trust.reading
        # A fix that was captured before a jump says nothing of the pose after it.
        is_doubted = self.trust.doubt(now_s) or self.trust.doubt(stamp_s)
        if reading is None or is_doubted or self.refusal(now_s):
            return
        if fix is None:
            counts = not self._suspicion.holds(stamp_s)
        elif disagrees(fix, slam):
            # With odometry on SLAM's side, the fault is likely the model's. Where the model is
            # also known to fail, its word must not stop the very samples that would mend it.
            counts = self._suspicion.odometry_backs(reading)
            if not (counts and self.health.is_failing(slam)):
                cause = f"A confident fix is {fix.pose.distance_to(slam):.1f} m from the SLAM pose"
                self._set_aside_since(self._suspicion.disagree(stamp_s), cause)
        else:
            self._suspicion.agree(stamp_s, reading)
            counts = True
        if counts and self._thinning.keeps(slam, stamp_s):
            self.health.record(slam, fix.pose.distance_to(slam) if fix else None)

    def store(self, visit_id: int, sample: Sample) -> int:
        """Writes a sample, set aside if its moment is in doubt, and returns its id."""
        stamp_s = sample.observation.stamp_s
        state = State.ASIDE if self._suspicion.holds(stamp_s) else State.ACTIVE
        sample_id = self.database.append(visit_id, sample, state)
        if state is State.ASIDE:
            self.set_aside.add(sample_id)
        else:
            self._recent.append((stamp_s, sample_id))
            while self._recent[0][0] < stamp_s - MEMORY_S:
                self._recent.popleft()
        return sample_id

    def _set_aside_since(self, since_s: float | None, cause: str) -> None:
        ids = []
        while since_s is not None and self._recent and self._recent[-1][0] > since_s:
            ids.append(self._recent.pop()[1])
        if ids:
            self.database.set_state(ids, State.ASIDE)
            self.set_aside.update(ids)
            log.warning("%s. The last %d samples are set aside.", cause, len(ids))
