"""The units in which a table may give its times, lengths and angles."""

import math
import re

from wivi.errors import WiviError
from wivi.recordings.typed import date, number


def _spelled(factors: dict[str, float]) -> dict[str, float]:
    return {name: factor for names, factor in factors.items() for name in names.split()}


_TIMES = _spelled(
    {
        "s sec secs seconds utc iso": 1.0,
        "ms msec millis milliseconds": 1e-3,
        "us µs μs usec microseconds": 1e-6,
        "ns nsec nanoseconds": 1e-9,
    }
)
_LENGTHS = _spelled(
    {"m metres meters": 1.0, "cm": 0.01, "mm": 0.001, "ft feet": 0.3048, "in inches": 0.0254}
)
_ANGLES = _spelled({"rad radian radians": 1.0, "deg degree degrees °": math.pi / 180})

FACTORS = {
    "time": _TIMES,
    **dict.fromkeys(("x", "y", "z", "odom_x", "odom_y"), _LENGTHS),
    **dict.fromkeys(("yaw", "odom_yaw"), _ANGLES),
}
"""For each column of numbers, what turns each unit into seconds, metres or radians."""

_IN_BRACKETS = re.compile(r"(.*?)\s*[(\[]\s*(.*?)\s*[)\]]")
_AFTER_NAME = re.compile(r"(.*?)[\s_/-]*(°|(?<=[\s_/-])[^\W_]+)")
_DBM = re.compile(r"[(\[]dbm[)\]]$")
_IN_CELL = re.compile(r"(.*\d)\s*(\D+)")
_DATE = re.compile(r"\d+([-/.])\d+\1\d|\d:\d\d|\d{8}T")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")


def split_title(title: str) -> tuple[str, str]:
    """A column's name and its unit, if any: `X (cm)`, `x [cm]` and `x_cm` are x in cm."""
    kind, colon, name = title.lower().partition(":")
    if colon:
        return f"{_plain(kind)}:{_DBM.sub('', name).strip()}", ""
    if (match := _IN_BRACKETS.fullmatch(kind)) and _plain(match[1]) in FACTORS:
        return _plain(match[1]), match[2]
    if (match := _AFTER_NAME.fullmatch(kind)) and match[2] in FACTORS.get(_plain(match[1]), ()):
        return _plain(match[1]), match[2]
    return _plain(kind), ""


def unit_in_cell(cell: str) -> str | None:
    """What a cell of a row of units says, which may be nothing. None if it is no such cell."""
    unit = cell.lower().strip("()[] ")
    if unit in ("", "-", "dbm"):
        return ""
    return unit if any(unit in units for units in FACTORS.values()) else None


def check_unit(column: str, unit: str, where: str) -> None:
    if unit and column in FACTORS and unit not in FACTORS[column]:
        raise WiviError(
            f"{where}: the unit of {column} is '{unit}', which is none of "
            f"{', '.join(FACTORS[column])}."
        )


def quantity(cell: str, column: str, unit: str, where: str) -> float:
    """A cell in seconds, metres or radians. It may name its own unit, and a time may be a date."""
    if column == "time" and _DATE.search(cell):
        return date(_YEAR_FIRST.sub(r"\1-\2-\3", cell), where)
    if (match := _IN_CELL.fullmatch(cell.lower())) and match[2] in FACTORS[column]:
        cell, unit = match[1], match[2]
    return number(cell, where) * FACTORS[column].get(unit, 1.0)


def _plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip())
