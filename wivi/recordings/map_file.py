"""Nav2's map files: a YAML file and the image that it names."""

from pathlib import Path

import cv2
import numpy as np
import yaml

from wivi.errors import WiviError
from wivi.geometry.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from wivi.geometry.pose import Pose
from wivi.recordings.typed import find_file, number, numbers, radians, read_yaml

MAX_CELLS = 100_000_000

_SAVED_SHADES = {OCCUPIED: 0, UNKNOWN: 205, FREE: 254}
_NEGATE = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


def read_map(path: Path | str) -> OccupancyMap:
    """Reads a map as Nav2's map server does, but for a saver's grey, which stays UNKNOWN."""
    path = Path(path)
    if path.suffix.lower() in (".pgm", ".png", ".bmp"):
        raise WiviError(f"{path} is a map's picture. Name the YAML file that goes with it.")
    fields = read_yaml(path)
    resolution_m = number(fields.get("resolution"), f"{path}: resolution")
    if not 0.001 <= resolution_m <= 10:
        raise WiviError(
            f"{path}: resolution is {resolution_m:g}. It must be in metres per cell, such as 0.05."
        )
    x, y, yaw = numbers(fields.get("origin"), f"{path}: origin (x, y, yaw)", 3)
    origin = Pose(x, y, radians(yaw, f"{path}: the origin's yaw"))
    free = number(fields.get("free_thresh"), f"{path}: free_thresh")
    occupied = number(fields.get("occupied_thresh"), f"{path}: occupied_thresh")
    if not 0 <= free <= occupied <= 1:
        raise WiviError(f"{path} needs 0 <= free_thresh <= occupied_thresh <= 1.")
    negate, mode, image = (
        fields.get(key, default)
        for key, default in (("negate", "0"), ("mode", "trinary"), ("image", ""))
    )
    if not isinstance(negate, str) or negate.lower() not in _NEGATE:
        raise WiviError(f"{path}: negate should be 0 or 1.")
    if not isinstance(mode, str) or (mode := mode.lower()) not in ("trinary", "scale", "raw"):
        raise WiviError(f"{path}: mode should be trinary, scale or raw.")
    if not isinstance(image, str) or not image:
        raise WiviError(f"{path}: `image` should name the map's picture.")
    shades, opaque = _read_image(find_file(path.parent, image.strip(), str(path)))

    levels = np.arange(256)
    if mode == "raw":
        occupancy = np.where(levels <= 100, levels / 100, np.nan)
    else:
        occupancy = levels / 255 if _NEGATE[negate.lower()] else 1 - levels / 255
    states = np.select([occupancy > occupied, occupancy < free], [OCCUPIED, FREE], UNKNOWN)
    if mode == "trinary" and not _NEGATE[negate.lower()] and _is_as_saved(shades):
        # Nav2's saver has written free_thresh 0.25, under which its own grey for unknown space
        # reads back as free, and a plan would leave the building.
        states[_SAVED_SHADES[UNKNOWN]] = UNKNOWN
    cells = states.astype(np.int8)[shades]
    cells[~opaque] = UNKNOWN
    return OccupancyMap(np.ascontiguousarray(cells[::-1]), resolution_m, origin)


def write_map(occupancy: OccupancyMap, path: Path | str) -> None:
    """Writes the YAML file at `path`, and a PGM image beside it."""
    path = Path(path)
    shades = np.zeros(occupancy.cells.shape, np.uint8)
    for state, shade in _SAVED_SHADES.items():
        shades[occupancy.cells == state] = shade
    image = path.with_suffix(".pgm")
    image.write_bytes(cv2.imencode(".pgm", shades[::-1])[1].tobytes())
    fields = {
        "image": image.name,
        "mode": "trinary",
        "resolution": float(occupancy.resolution_m),
        "origin": occupancy.origin.vector.tolist(),
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    path.write_text(yaml.safe_dump(fields, sort_keys=False, default_flow_style=None))


def _read_image(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """(rows, columns) uint8 shades, and (rows, columns) whether each pixel is opaque."""
    try:
        pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    except cv2.error:  # The header claims an absurd size.
        pixels = None
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise WiviError(f"The map's image {path} is not a readable PGM, PNG or BMP.")
    rows, columns = pixels.shape[:2]
    if rows * columns > MAX_CELLS:
        raise WiviError(f"{path} has {columns} x {rows} cells; the limit is {MAX_CELLS:,} in all.")
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    pixels = pixels.reshape(rows, columns, -1)
    colours = pixels[..., :3]
    shades = (colours.sum(axis=2, dtype=np.uint16) // colours.shape[2]).astype(np.uint8)
    return shades, (pixels[..., 3:] == 255).all(axis=2)


def _is_as_saved(shades: np.ndarray) -> bool:
    """Whether nearly all pixels have a map saver's three shades; a few may be retouched."""
    counts = cv2.calcHist([shades], [0], None, [256], [0, 256]).ravel()
    return counts[[*_SAVED_SHADES.values(), 255]].sum() > 0.95 * shades.size
