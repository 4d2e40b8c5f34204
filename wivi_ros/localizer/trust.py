"""Whether a robot may act on a pose, and what would help if it may not."""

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


def advice(estimate: Estimate, has_images: bool, publishes_tf: bool) -> str:
    """A sentence on what a person can do about an estimate that is not `ok`."""
    has_advice = "start pose" in estimate.reason
    if estimate.status is Status.OK or not estimate.hypotheses or has_advice:
        return ""
    # In place of AMCL, Nav2 cannot drive until the pose is known.
    drive = "drive the robot a few metres" + " by hand" * publishes_tf
    turn = "call wivi/look_around, " * has_images
    steps = f'give a start pose with "2D Pose Estimate" in RViz, {turn}or {drive}.'
    if estimate.status is Status.LOST:
        return f"If this place was surveyed, {steps}"
    return f"To help, {steps}"
