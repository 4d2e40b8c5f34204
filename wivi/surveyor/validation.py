"""Validating labels: SLAM and the localizer are checked against each other while the robot runs."""

import logging
import math
from collections import deque
from dataclasses import replace

from wivi.estimate import Hypothesis, Status
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.survey.database import SurveyDatabase
from wivi.survey.map_change import EDITED_SHARE, moved_share, other_frame, surveyed_occupancy
from wivi.survey.records import State
from wivi.survey.sample import Sample
from wivi.survey.slam import FAR_M, FAR_RAD, SlamReading, SlamTrust, disagrees
from wivi.survey.thinning import Thinning
from wivi.surveyor.health import Health

log = logging.getLogger(__name__)

MARGIN_S = 10.0
"""How far a doubt reaches around its cause, unless a fix that agrees with SLAM ends it."""
MEMORY_S = 600.0
"""How far back a lasting doubt can reach."""
LASTING_FIXES = 3


class LabelValidator:
    """Decides whether a sample may be taken and trained on, and keeps the areas' health."""

    def __init__(self, database: SurveyDatabase, trust: SlamTrust, health: Health) -> None:
        self.database, self.trust, self.health = database, trust, health
        self.occupancy: OccupancyMap | None = None
        self.map_warning = ""
        self.localizer_floor = ""
        """The floor that the localizer last reported."""
        self.set_aside: set[int] = set()
        """The ids of the samples that this validator has set aside."""
        self._is_other_map = False
        self._recent: deque[tuple[float, int]] = deque()
        self.reset()

    @property
    def floor(self) -> str:
        """The floor whose map SLAM is using."""
        return self.health.floor

    def set_floor(self, floor: str) -> None:
        if floor != self.floor:
            self.health.save()
            self.health = Health(self.database, self.health.limits, floor)
            self.reset()
            self.compare_maps()

    def reset(self) -> None:
        """Forgets everything that has a stamp. Call it when the clock has jumped back."""
        self.trust.reset()
        self._doubtful = _DoubtfulPeriods()
        self._recent.clear()
        self._own_tf_s = self._other_floor_s = -math.inf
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

    def reason_to_wait(self, now_s: float) -> str | None:
        """Why the SLAM pose cannot label a sample now, or None if it can."""
        if self.localizer_floor != self.floor and now_s - self._other_floor_s <= MARGIN_S:
            return (
                f"the localizer places the robot on floor '{self.localizer_floor}', but the "
                f"parameter `floor` is '{self.floor}'"
            )
        return self.trust.doubt(now_s)

    def see_own_tf(self, now_s: float) -> None:
        self._own_tf_s = now_s

    def see_map(self, occupancy: OccupancyMap) -> None:
        self.occupancy = occupancy
        self.compare_maps()

    def compare_maps(self) -> None:
        """Compares SLAM's map with the one that this floor was surveyed in."""
        surveyed = surveyed_occupancy(self.database, self.floor)
        share = moved_share(surveyed, self.occupancy) if surveyed and self.occupancy else 0.0
        was = bool(self.map_warning), self._is_other_map
        why = surveyed and self.occupancy and other_frame(surveyed, self.occupancy)
        self._is_other_map, self.map_warning = bool(why), ""
        if why or share > EDITED_SHARE:
            cure = "Survey again, or go back to the old map."
            if self._is_other_map:
                cure = (
                    "If this is another floor, set the parameter `floor`. If the map was redrawn, "
                    "run `wivi realign`, or survey into a new database."
                )
            self.map_warning = (
                f"The SLAM map is no longer the one that was surveyed: {share:.0%} of the walls "
                f"differ. {cure}"
            )
            if was != (True, self._is_other_map):
                log.warning(self.map_warning)

    def see_slam(self, reading: SlamReading, now_s: float) -> None:
        if before := self.trust.update(reading, now_s):
            self._set_aside_since(self._doubtful.jump(now_s, before, reading), "SLAM jumped")

    def see_answer(
        self,
        status: Status,
        guess: Hypothesis | None,
        has_rivals: bool,
        slam: Pose,
        stamp_s: float,
        now_s: float,
    ) -> None:
        """An ambiguous answer is ignored if its guess is right and other poses fit too, because
        look-alike areas are not stale. With no other pose, it shows that the area has changed."""
        slam = replace(slam, floor=self.floor)
        if self.localizer_floor != self.floor:  # Then its answers say nothing about this floor.
            if status is Status.OK:
                self._other_floor_s = now_s
                cause = f"The localizer places the robot on floor '{self.localizer_floor}'"
                self._set_aside_since(stamp_s - MARGIN_S, cause)
        elif not (
            status is Status.AMBIGUOUS and has_rivals and guess and not disagrees(guess, slam)
        ):
            self.see_fix(guess if status is Status.OK else None, slam, stamp_s, now_s)

    def see_fix(self, fix: Hypothesis | None, slam: Pose, stamp_s: float, now_s: float) -> None:
        """An `ok` fix, or None for a failed one, and the SLAM pose at its stamp."""
        reading = self.trust.reading
        # A fix that was captured before a jump says nothing of the pose after it.
        is_doubted = self.trust.doubt(now_s) or self.trust.doubt(stamp_s)
        if reading is None or is_doubted or self.refusal(now_s):
            return
        if fix is None:
            counts = not self._doubtful.contains(stamp_s)
        elif disagrees(fix, slam):
            # If odometry agrees with SLAM, the fault is probably the model's. An outdated model
            # must not reject the samples that are meant to replace it.
            counts = self._doubtful.odometry_agrees(reading)
            if not (counts and self.health.is_failing(slam)):
                cause = f"A confident fix is {fix.pose.distance_to(slam):.1f} m from the SLAM pose"
                self._set_aside_since(self._doubtful.disagree(stamp_s), cause)
        else:
            self._doubtful.agree(stamp_s, reading)
            counts = True
        if counts and self._thinning.keeps(slam, stamp_s):
            self.health.record(slam, fix.pose.distance_to(slam) if fix else None)

    def store(self, visit_id: int, sample: Sample) -> int:
        """Writes a sample, set aside if its moment is in doubt, and returns its id."""
        stamp_s = sample.observation.stamp_s
        state = State.ASIDE if self._doubtful.contains(stamp_s) else State.ACTIVE
        sample = replace(sample, pose=replace(sample.pose, floor=self.floor))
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
            self.database.set_state(ids, State.ASIDE, cause)
            self.set_aside.update(ids)
            log.warning("%s. The last %d samples are set aside.", cause, len(ids))


class _DoubtfulPeriods:
    """The periods in which the SLAM pose looked healthy, but may have been wrong.

    A method that returns a time puts every sample since that time in doubt.
    """

    def __init__(self) -> None:
        self._agreed_s = -math.inf
        self._agreed: SlamReading | None = None
        self._until_s = -math.inf
        self._far_fixes = 0
        self._jumps: deque[tuple[float, SlamReading]] = deque(maxlen=20)

    def contains(self, stamp_s: float) -> bool:
        """Whether a sample taken now is in doubt."""
        return stamp_s <= self._until_s

    def odometry_agrees(self, reading: SlamReading) -> bool:
        """Whether SLAM has only followed odometry since a fix last confirmed it."""
        return self._agreed is not None and reading.is_near(self._agreed, FAR_M, FAR_RAD)

    def agree(self, stamp_s: float, reading: SlamReading) -> None:
        """A confident fix lies at the SLAM pose."""
        self._agreed_s, self._agreed = stamp_s, reading
        self._until_s, self._far_fixes = -math.inf, 0
        self._jumps.clear()

    def disagree(self, stamp_s: float) -> float:
        """A confident fix lies far from it. After several, the doubt lasts until one agrees."""
        self._far_fixes = self._far_fixes + 1 if self.contains(stamp_s) else 1
        is_lasting = self._far_fixes >= LASTING_FIXES
        self._until_s = math.inf if is_lasting else stamp_s + MARGIN_S
        return max(self._agreed_s, stamp_s - (MEMORY_S if is_lasting else MARGIN_S))

    def jump(self, stamp_s: float, before: SlamReading, after: SlamReading) -> float | None:
        """SLAM has jumped. A long jump means that it was wrong before, or is wrong now.

        If it has jumped back, it was wrong in between. That needs no localizer, so it also
        protects a first survey.
        """
        if after.is_near(before, FAR_M, FAR_RAD):
            return None
        since_s = stamp_s - MARGIN_S
        for left_s, left in self._jumps:
            # Odometry drifts meanwhile, so it is enough to jump most of the way back.
            most_m = before.reckoned_from(left).distance_to(before.pose) / 2
            if stamp_s - left_s < MEMORY_S and after.is_near(left, max(FAR_M, most_m), FAR_RAD):
                self._jumps.clear()
                self._until_s = min(self._until_s, stamp_s)
                return max(self._agreed_s, left_s)
        self._jumps.append((stamp_s, before))
        return max(self._agreed_s, since_s)
