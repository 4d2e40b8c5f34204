"""Fusing two finished classifiers. The paper only sketches these, so they are approximations.

Each takes one query's (points,) probabilities from CSI and from images, and gives a position.
"""

import math

import numpy as np

from wivi.papers.centroid import weighted_centroid
from wivi.survey.points import spacing_m

_REGION_SHARE = 0.25
_AGREEMENT_SPACINGS = 2


def stage_based(csi: np.ndarray, image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """CSI keeps the likeliest quarter of the points, and the images choose among them."""
    region = np.argsort(-csi)[: math.ceil(_REGION_SHARE * len(points))]
    return weighted_centroid(image[region], points[region])


def decision_level(csi: np.ndarray, image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean of two positions that nearly agree, and otherwise the surer one."""
    by_csi, by_image = weighted_centroid(csi, points), weighted_centroid(image, points)
    if np.linalg.norm(by_csi - by_image) <= _AGREEMENT_SPACINGS * spacing_m(points):
        return (by_csi + by_image) / 2
    return by_csi if csi.max() > image.max() else by_image
