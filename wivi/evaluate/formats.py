"""Estimates and scores as text: CSV rows, TUM trajectories and the table of scores."""

import csv
import io
import math
import re
from collections.abc import Iterable

from wivi.estimate import Estimate, Status
from wivi.evaluate.scores import WITHIN_M, Scores, Summary
from wivi.geometry.pose import Pose

CSV_HEADER = "x,y,z,yaw,var_x,cov_xy,var_y,var_yaw,status"
_SIGNED = re.compile(r"[+-][0-9]+(\.[0-9]+)?")


def csv_header(with_floor: bool) -> str:
    return CSV_HEADER + ",floor" * with_floor


def csv_row(estimate: Estimate, with_floor: bool = False) -> str:
    """A line under `csv_header`, in metres and radians. What is not known is empty."""
    return _pose_cells(estimate) + f",{_text_cell(estimate.floor)}" * with_floor


def _text_cell(text: str) -> str:
    """A name that a spreadsheet would run as a formula gets an apostrophe. Floor -1 stays -1."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _SIGNED.fullmatch(text)
    cell = io.StringIO()
    csv.writer(cell).writerow(["'" * is_formula + text, ""])
    return cell.getvalue().removesuffix(",\r\n")


def _pose_cells(estimate: Estimate) -> str:
    if not estimate.hypotheses:
        return "," * CSV_HEADER.count(",") + estimate.status.value
    pose, covariance = estimate.hypotheses[0].pose, estimate.hypotheses[0].covariance
    position = [f"{value:.6f}" for value in (pose.x, pose.y, pose.z)]
    yaw = f"{pose.yaw_rad:.6f}" if pose.has_heading else ""
    spread = [f"{value:.6g}" for value in covariance[[0, 0, 1, 2], [0, 1, 1, 2]]]
    return ",".join([*position, yaw, *spread, estimate.status.value])


def tum_trajectory(poses: Iterable[tuple[float, Pose | None]]) -> str:
    """Lines of `stamp x y z qx qy qz qw`, as evo reads them. An unknown heading is the identity."""
    lines = []
    for stamp_s, pose in poses:
        if pose is not None:
            half = pose.yaw_rad / 2 if pose.has_heading else 0.0
            values = (stamp_s, pose.x, pose.y, pose.z, 0, 0, math.sin(half), math.cos(half))
            lines.append(" ".join(f"{value:.6f}" for value in values) + "\n")
    return "".join(lines)


def score_rows(scores: Scores) -> dict[str, str]:
    """The scores for people, by name."""
    error, heading, coverage = scores.error_m, scores.heading_error_deg, scores.coverage()
    unanswered = f", of which {scores.unanswered} had no answer" if scores.unanswered else ""
    rows = {
        "Queries": f"{len(scores.outcomes)}{unanswered}",
        "Position error": (
            f"mean {error.mean:.3f} m, standard deviation {error.std:.3f} m, "
            f"median {error.median:.3f} m"
        ),
        "Percentiles": _percentiles(error),
        "Within": ", ".join(f"{limit:g} m: {scores.within(limit):.1%}" for limit in WITHIN_M),
        "Heading error": heading and f"mean {heading.mean:.2f}°, median {heading.median:.2f}°",
        "Floor": scores.right_floor is not None and f"{scores.right_floor:.1%} on the right floor",
        "Status": ", ".join(f"{status.value} {scores.share(status):.1%}" for status in Status),
        "Sure and wrong": f"{scores.ok_and_wrong:.1%} of the queries",
        "95% ellipse": coverage is not None and f"holds {coverage:.1%} of the ok answers",
        "Time per query": (
            f"median {scores.wall_ms.median:.1f} ms ({scores.cpu_ms.median:.1f} ms of CPU), "
            f"99%: {scores.wall_ms.p99:.1f} ms"
        ),
    }
    return {name: text for name, text in rows.items() if isinstance(text, str)}


def _percentiles(error: Summary) -> str:
    values = {"75%": error.p75, "90%": error.p90, "95%": error.p95, "99%": error.p99}
    return ", ".join(f"{name}: {m:.3f} m" for name, m in {**values, "worst": error.max}.items())
