"""Changes to whole surveys: merging another database, and moving into a redrawn map."""

import zlib
from collections import defaultdict
from dataclasses import replace

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.survey.database import SurveyDatabase
from wivi.survey.encoding import digest, encode, identity
from wivi.survey.map_change import surveyed_occupancy
from wivi.survey.records import Added, State, Visit
from wivi.survey.registration import register
from wivi.survey.schema import LABEL_COLUMNS

_NOTES_IN_MAP_FRAME = ("health", "route of ", "skipped stops")


def merge(site: SurveyDatabase, other: SurveyDatabase, floor: str = "") -> Added:
    """Copies the other's surveys, with their dates, states and maps.

    `floor` names the floor of those that name none. A sample that both have stays as it is here.
    """
    by_visit = defaultdict(list)
    for label in other.labels():
        by_visit[label.visit_id].append(label)
    new, visit_ids = 0, set()
    with site.transaction():
        entries = list(site.entries())
        placed = {
            (one.digest, one.stamp_s, one.pose.x, one.pose.y, one.pose.floor) for one in entries
        }
        in_visit = {(one.digest, one.stamp_s, one.visit_id) for one in entries}
        for visit in other.visits():
            labels = by_visit[visit.id]
            if floor and any(not label.pose.floor for label in labels):
                visit = replace(visit, identity=identity(visit.identity, floor))
            visit_id = next((v.id for v in site.visits() if v.identity == visit.identity), None)
            for label, sample in zip(labels, other.survey(labels).samples, strict=True):
                pose = replace(label.pose, floor=label.pose.floor or floor)
                key = digest(encode(sample.observation)), label.stamp_s
                if (*key, pose.x, pose.y, pose.floor) in placed or (*key, visit_id) in in_visit:
                    continue
                visit_id = visit_id or _copy_visit(site, visit)
                if visit_id not in visit_ids:
                    visit_ids.add(visit_id)
                    for name, occupancy in other.maps(visit.id).items():
                        site.set_map(visit_id, name or floor, occupancy)
                sample_id = site.append(visit_id, replace(sample, pose=pose), label.state)
                site.file.rows(
                    "UPDATE samples SET date_s = ?, reason = ? WHERE id = ?",
                    label.date_s,
                    label.reason,
                    sample_id,
                )
                new += 1
    return Added(new, sum(map(len, by_visit.values())) - new, 0, frozenset(visit_ids))


def realign(
    site: SurveyDatabase, new_map: OccupancyMap, floor: str = "", dry_run: bool = False
) -> tuple[Pose, int]:
    """Moves a floor's samples into a redrawn map. Returns new_from_old and the number of samples.

    The surveys get new identities, because no model of the old map may be updated with them.
    """
    with site.transaction():
        labels = [label for label in site.labels() if label.pose.floor == floor]
        if (old_map := surveyed_occupancy(site, floor) or site.maps().get(floor)) is None:
            raise WiviError(
                f"{site.path} holds no map to align the new one with. Import the recordings "
                "again with their map.yaml beside them."
            )
        in_use = [label for label in labels if label.state is State.ACTIVE] or labels
        motion = register(old_map, new_map, np.array([label.pose.xy for label in in_use]))
        if dry_run:
            return motion, len(labels)
        site.file.for_each(
            "UPDATE samples SET x = ?, y = ?, yaw = ? WHERE id = ?",
            [(*(motion @ label.pose).vector.tolist(), label.id) for label in labels],
        )
        site.file.rows(f"UPDATE samples SET checksum = checksum({LABEL_COLUMNS})")
        map_key = identity(floor, zlib.crc32(new_map.cells.tobytes()), new_map.origin)
        for visit_id in {label.visit_id for label in labels}:
            site.set_map(visit_id, floor, new_map)
            site.file.rows(
                "UPDATE visits SET identity = identity(identity, ?) WHERE id = ?", map_key, visit_id
            )
        prefixes = [(f"{start}*",) for start in _NOTES_IN_MAP_FRAME]
        site.file.for_each("DELETE FROM notes WHERE key GLOB ?", prefixes)
    return motion, len(labels)


def _copy_visit(site: SurveyDatabase, visit: Visit) -> int:
    return site.file.insert("visits", name=visit.name, date_s=visit.date_s, identity=visit.identity)
