"""Whether the SLAM map is still the one that was surveyed."""

from collections import Counter

import numpy as np
from scipy.spatial import KDTree

from wivi.geometry.occupancy import OCCUPIED, UNKNOWN, OccupancyMap
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State
from wivi.survey.registration import WALL_TOLERANCE_M, frame_shift_m

EDITED_SHARE = 0.05
"""With more of the walls moved, the map is no longer the same."""
_REPLACED_SHARE = 0.4
"""With more, it has another frame or shows another place, and labels in the two must not mix."""
_NOTICED_SHARE = 0.01


def surveyed_occupancy(database: SurveyDatabase, floor: str = "") -> OccupancyMap | None:
    """The map of the survey that has most of the floor's samples in use, of those with a map."""
    labels = database.labels(State.ACTIVE)
    visit_ids = Counter(label.visit_id for label in labels if label.pose.floor == floor)
    maps = (database.maps(visit_id).get(floor) for visit_id, _ in visit_ids.most_common())
    return next(filter(None, maps), None)


def other_frame(surveyed: OccupancyMap, current: OccupancyMap) -> str | None:
    """If poses in the surveyed map would be wrong in the current one, a phrase that says why."""
    if (share := moved_share(surveyed, current)) > _REPLACED_SHARE:
        return f"{share:.0%} of the walls differ"
    # When a map is shifted along its corridors, most of its walls still coincide.
    if share > _NOTICED_SHARE and (shift_m := frame_shift_m(surveyed, current)) > WALL_TOLERANCE_M:
        return f"its walls have all moved by {shift_m:.1f} m"
    return None


def map_difference(surveyed: OccupancyMap, current: OccupancyMap) -> str | None:
    """`other_frame`, as a sentence for someone who wants to localize."""
    if (why := other_frame(surveyed, current)) is None:
        return None
    return (
        f"The map is not the one that was surveyed: {why}. Load the surveyed map, or move the "
        "survey into this one with `wivi realign` and train again."
    )


def moved_share(surveyed: OccupancyMap, current: OccupancyMap) -> float:
    """The share of one map's walls that the other lacks, for whichever lacks more.

    Walls are compared in the map frame, so a map that was padded, extended into unknown space or
    saved at another resolution is still the same.
    """
    old, new = (
        occupancy.to_map(np.argwhere(occupancy.cells == OCCUPIED))
        for occupancy in (surveyed, current)
    )
    tolerance_m = max(WALL_TOLERANCE_M, surveyed.resolution_m, current.resolution_m)
    added = new[surveyed.at(new) != UNKNOWN]
    return max(_share_apart(old, new, tolerance_m), _share_apart(added, old, tolerance_m))


def _share_apart(points: np.ndarray, others: np.ndarray, tolerance_m: float) -> float:
    distances_m, _ = KDTree(others).query(points, distance_upper_bound=tolerance_m + 1e-6)
    return float(np.isinf(distances_m).sum() / max(len(points), 1))
