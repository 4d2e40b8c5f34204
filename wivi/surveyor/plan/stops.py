"""Where to stop: on a lattice that follows the walls, and in the nooks that it misses."""

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from wivi.errors import WiviError
from wivi.geometry.pose import Pose
from wivi.surveyor.plan.space import FreeSpace

MAX_STOPS = 10_000
ELBOW_ROOM_M = 0.15
"""Nav2 is slow to reach a goal that barely fits, so stops keep this much more where they can."""


def lane_axes(space: FreeSpace) -> np.ndarray:
    """(2, 2) unit rows: along the lanes, which is the building's longer side, and across them."""
    mask = space.reachable.astype(np.float32)
    up, right = (
        ndimage.gaussian_filter(mask, 2, order=o, mode="constant") for o in np.eye(2, dtype=int)
    )
    # Walls at right angles to each other agree once their directions are multiplied by four.
    walls_rad = np.angle(np.sum((right + 1j * up) ** 4, dtype=complex)) / 4
    axes = Pose(yaw_rad=space.occupancy.origin.yaw_rad + round(walls_rad, 2)).matrix[:2, :2].T
    return axes[np.argsort(-np.ptp(space.xy @ axes.T, axis=0), kind="stable")]


def place_stops(space: FreeSpace, spacing_m: float, axes: np.ndarray) -> np.ndarray:
    """(stops,) indices into `space.xy`, such that no cell is far from one by the way one drives."""
    area_m2 = len(space.xy) * space.occupancy.resolution_m**2
    if area_m2 > MAX_STOPS * spacing_m**2:
        raise WiviError(
            f"{area_m2:.0f} m² at a spacing of {spacing_m:g} m needs over {MAX_STOPS} stops. "
            "Choose a wider spacing, or survey in parts with keep-out masks."
        )
    # Clearance is measured to a cell's centre, and an obstacle fills its cell to the corners.
    room_m = space.clearance_m - space.radius_m - space.occupancy.resolution_m * np.sqrt(0.5)
    if room_m.max() < 0:
        raise WiviError(f"The map has no room to stop a robot of radius {space.radius_m:g} m.")
    roomy = np.flatnonzero(room_m >= min(ELBOW_ROOM_M, room_m.max()))
    stops = roomy[_nearest_to_lattice(space.xy[roomy] @ axes.T, spacing_m)]
    for allowed in (roomy, np.flatnonzero(room_m >= 0)):
        stops = _fill_gaps(space, stops, allowed, spacing_m)
    return stops


def _nearest_to_lattice(points: np.ndarray, spacing_m: float) -> np.ndarray:
    """For each node of a centred lattice, the index of the nearest of (N, 2) points, if near."""
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    steps = (points - low - extent % spacing_m / 2) / spacing_m
    nodes = np.round(steps).astype(int) + 1
    node_ids = np.ravel_multi_index(tuple(nodes.T), nodes.max(axis=0) + 1)
    offsets = np.linalg.norm(steps + 1 - nodes, axis=1)
    by_offset = np.argsort(offsets)
    best = by_offset[np.unique(node_ids[by_offset], return_index=True)[1]]
    return best[offsets[best] <= max(1 / 3, offsets.min())]


def _fill_gaps(
    space: FreeSpace, stops: np.ndarray, allowed: np.ndarray, spacing_m: float
) -> np.ndarray:
    """Adds stops until each allowed cell has one within a spacing, nearest to a spacing first."""
    while True:
        drive_m = dijkstra(space.graph, indices=stops, min_only=True)
        gaps = allowed[drive_m[allowed] > spacing_m]
        if not len(gaps):
            return stops
        gaps = gaps[np.lexsort((-space.clearance_m[gaps], drive_m[gaps] > 1.2 * spacing_m))]
        tree, is_open, added = KDTree(space.xy[gaps]), np.ones(len(gaps), bool), []
        for index, cell in enumerate(gaps):
            if is_open[index]:
                added.append(cell)
                is_open[tree.query_ball_point(space.xy[cell], spacing_m)] = False
        stops = np.concatenate([stops, added])
