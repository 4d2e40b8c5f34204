"""Models of format 1, turned into the present format as they are opened. No file is changed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from wivi.model.manifest import FORMAT_VERSION, Manifest
from wivi.model.migration_wifi import migrate_wifi

Part = dict[str, np.ndarray]

_PIXELS_PER_RAD, _THUMBNAIL_PIXELS_PER_RAD = 200.0, 100.0
_USUAL_CONTRAST, _USUAL_PARALLAX_M = 0.012, 1.0
"""Format 1 did not record these."""
_UNSOLVED_SHARE = 0.03


def migrated(manifest: Manifest, old: Mapping[str, Part]) -> tuple[Manifest, dict[str, Part]]:
    """The manifest and all parts that hold arrays. The manifest still names the old files."""
    parts, details = dict(old), dict(manifest.details)
    parts.pop("album", None)
    if "floor" in parts:
        parts["map_0"] = parts.pop("floor")
    if "place_calibration" in details:  # The published methods' other parts have not changed.
        parts |= migrate_wifi(old, details)
        details = _retrieval(parts, details)
    return replace(manifest, details=details, format_version=FORMAT_VERSION), parts


def _retrieval(parts: dict[str, Part], old: Mapping[str, Any]) -> dict[str, Any]:
    errors, fusion = old["place_calibration"], parts["fusion"]
    parts["fusion"] = {
        "wifi_factors": fusion["wifi_factors"],
        "image_factors": fusion["look_factors"],
    }
    details: dict[str, Any] = {
        "interpolation": {
            "position_m": errors["look_m"],
            "heading_rad": errors["look_rad"],
            "usual_explained": errors["usual_explained"],
        }
    }
    if "gallery" not in parts:
        return details
    gallery, views = parts.pop("gallery"), parts.pop("views")
    shown = gallery["view_rings"] >= 0
    panoramas = gallery["view_rings"][shown]
    scales = np.abs(gallery["rings"]).max(axis=(1, 2)).astype(np.float32) / 127
    parts["whitening"] = parts.pop("columns")
    parts["images"] = {name: values[shown] for name, values in views.items()}
    parts["panoramas"] = {
        "panoramas": np.rint(gallery["rings"] / scales[:, None, None]).astype(np.int8),
        "scales": scales,
        "poses": gallery["poses"],
        "points": gallery["points"],
        "samples": parts["images"]["samples"][np.unique(panoramas, return_index=True)[1]],
        "image_panoramas": panoramas,
    }
    details["fields_of_view"] = old["sectors"]
    if "atlas" in parts:
        atlas, twins, scale = parts.pop("atlas"), parts.pop("twins"), old["geometry"]["calibration"]
        images = (np.cumsum(shown) - 1).clip(0)[atlas["image"]]
        parts["landmarks"] = _landmarks(atlas, views["samples"][atlas["image"]], images)
        there = twins["turn"] * twins["xy"] + twins["shift"]
        parts["aliases"] = {
            "here": _columns(twins["xy"], np.zeros(len(there))),
            "there": _columns(there, np.angle(twins["turn"])),
        }
        details["noise"] = {name: scale[name] for name in ("position_scale", "yaw_scale")}
        details["unsolved_share"] = _UNSOLVED_SHARE
    return details


def _landmarks(atlas: Part, samples: np.ndarray, images: np.ndarray) -> Part:
    """Format 1 gave each keyframe landmarks of its own, and kept points as complex numbers."""
    anchor = np.repeat(np.arange(len(images)), np.diff(atlas["first_landmark"]))
    centre = _columns(atlas["centre"], atlas["height_m"])
    offset = _columns(atlas["landmark_xy"], atlas["landmark_height_m"]) - centre[anchor]
    return {
        "sample": samples,
        "image": images,
        "centre": centre,
        "base_z": atlas["floor_z"],
        "azimuth_rad": atlas["azimuth_rad"],
        "width_rad": atlas["picture_size"].real / _THUMBNAIL_PIXELS_PER_RAD,
        "corner": _columns(atlas["corner"]),
        "label_variance": atlas["drift_variance"],
        "first_byte": atlas["first_byte"],
        "thumbnails": atlas["pictures"],
        "thumbnail_scale": np.array(_THUMBNAIL_PIXELS_PER_RAD),
        "first_sighting": atlas["first_landmark"],
        "sightings": np.arange(len(anchor)),
        "anchor": anchor,
        "offset": offset.astype(np.float32),
        "descriptors": atlas["descriptors"],
        "size_m": np.linalg.norm(offset, axis=1) / _PIXELS_PER_RAD,
        "contrast": np.full(len(anchor), _USUAL_CONTRAST),
        "parallax_m": np.full(len(anchor), _USUAL_PARALLAX_M),
    }


def _columns(points: np.ndarray, *more: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag, *more])
