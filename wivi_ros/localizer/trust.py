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
    """Sentences on how to help an estimate that is not `ok`. Its reason says what would help."""
    if estimate.status is Status.OK or not estimate.hypotheses:
        return ""
    sentences = {
        "Nav2 cannot drive until the status is ok.": publishes_tf,
        "To turn the robot, call the service wivi/look_around.": has_images,
        'To give a start pose, use "2D Pose Estimate" in RViz.': True,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
