"""Whether a robot may act on a pose."""

from wivi.estimate import Estimate, Status, sigma_m


def objection(estimate: Estimate, max_sigma_m: float) -> str:
    """The end of a sentence on why the pose must not reach TF or AMCL; empty if it may."""
    if estimate.status is not Status.OK:
        return f"the status is {estimate.status.value}."
    best = estimate.hypotheses[0]
    if not best.pose.has_heading:
        return "the heading is unknown."
    if (sigma := sigma_m(best.covariance)) > max_sigma_m:
        return f"the pose is uncertain by {sigma:.2f} m, and max_sigma_m is {max_sigma_m:g}."
    return ""
